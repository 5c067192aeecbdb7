"""One call to the namenode, and its sender."""

import msgspec

from sherpa.dfs.namenode.access import owner_of
from sherpa.dfs.namenode.inodes import Inode
from sherpa.dfs.namenode.namenode import Namenode
from sherpa.dfs.web.queries import Query
from sherpa.model.paths import Path
from sherpa.model.tokens import Token


class Asked(msgspec.Struct, frozen=True):
    namenode: Namenode
    query: Query
    path: Path
    token: Token | None

    @property
    def owner(self) -> str:
        return owner_of(self.token, self.query.caller)

    def inode(self) -> Inode:
        return self.namenode.space.tree.inode(self.path)
