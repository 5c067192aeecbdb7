from sherpa.mapreduce.schedule import ATTEMPTS, Entry, Schedule, Worker

A, B = (Worker(name, 1, frozenset(name)) for name in "ab")


def holding(*holders):
    schedule = Schedule()
    for number, names in enumerate(holders):
        schedule.add(Entry(str(number), "map", 10, frozenset(names)))
    return schedule


def placed(attempts):
    return [(attempt.name, attempt.worker.id) for attempt in attempts]


def test_tasks_go_to_their_data_but_do_not_wait_long_for_it():
    schedule = holding("b", "b", "a")
    on_a, _ = begun = schedule.assign([A, B], 0)
    assert placed(begun) == [("2.1", "a"), ("0.1", "b")]
    schedule.succeeded(on_a, 10)
    assert schedule.assign([A, B], 10) == []
    assert placed(schedule.assign([A, B], 13)) == [("1.1", "a")]


def test_a_slow_task_gets_one_backup_and_the_first_to_finish_wins():
    schedule = holding("", "")
    fast, slow = schedule.assign([A, B], 0)
    schedule.succeeded(fast, 2)
    assert schedule.assign([A, B], 2.9) == []
    (backup,) = schedule.assign([A, B], 3.1)
    assert backup.is_backup and schedule.assign([A, B, Worker("c", 1)], 100) == []
    assert schedule.succeeded(backup, 5) == [slow]
    assert schedule.is_done


def test_a_failed_task_is_tried_elsewhere_and_then_given_up():
    schedule, workers, hopes = holding(""), [], []
    for now in range(ATTEMPTS):
        (attempt,) = schedule.assign([A, B], now)
        workers.append(attempt.worker.id)
        hopes.append(schedule.failed(attempt, worker_was_lost=False))
    assert (workers, hopes) == (["a", "b", "a"], [True, True, False])
