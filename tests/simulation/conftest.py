SEEDS = {
    "seed": "1-200",
    "standby_seed": "1-10",
    "region_seed": "1-10",
    "stream_seed": "1-40",
    "dfs_seed": "1-20",
    "archive_seed": "1-6",
}


def pytest_generate_tests(metafunc):
    for name in SEEDS.keys() & metafunc.fixturenames:
        given = metafunc.config.getoption("seeds") or SEEDS[name]
        first, _, last = given.partition("-")
        metafunc.parametrize(name, range(int(first), int(last or first) + 1))
