"""`sherpa dfs`."""

import click

from sherpa.cli.dfs import copying, names, operating

dfs = click.Group(
    "dfs",
    [
        *(names.ls, names.stat, names.du, names.mkdir, names.mv, names.rm),
        *(names.truncate, names.setrep, names.quota),
        *(copying.put, copying.get, copying.cat),
        *(operating.fsck, operating.report, operating.balance, operating.safemode),
        *(operating.decommission, operating.recommission),
    ],
    help="Work with the cluster's files. A path is /a/b or dfs:///a/b.",
)
