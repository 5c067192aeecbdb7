"""The first token of a cluster that needs them. Whoever can read the data folder is its admin."""

import logging
from contextlib import suppress
from itertools import count

from sherpa.cli.data_folder import DataFolder
from sherpa.cli.local_region import LocalRegion
from sherpa.control.region_calls import AddToken, Adopt
from sherpa.model.atlas import Atlas
from sherpa.model.errors import SherpaError, Unavailable
from sherpa.model.tokens import EVERYTHING, digest_of, minted

logger = logging.getLogger(__name__)


async def ensure_admin_token(
    folder: DataFolder, regions: dict[str, LocalRegion], atlas: Atlas
) -> None:
    """Makes another if the one in the folder is missing or revoked."""
    if digest_of(folder.read_admin_token()) in atlas.tokens:
        return
    taken = {token.name for token in atlas.tokens.values()}
    names = (f"admin-{number}" if number > 1 else "admin" for number in count(1))
    token, secret = minted(next(name for name in names if name not in taken), EVERYTHING)
    try:
        if (keeper := regions.get(atlas.keeper.name)) is None:
            raise Unavailable(f"That needs region {atlas.keeper.name}.")
        folder.save_admin_token(secret)
        atlas = await keeper.ask(AddToken(token))
    except (SherpaError, OSError) as obstacle:
        folder.admin_token.unlink(missing_ok=True)
        logger.error(
            "Cannot make a new %s, so use another admin's. %s", folder.admin_token, obstacle
        )
        return
    for region in regions.values():
        with suppress(SherpaError):  # it will ask for it
            await region.ask(Adopt(atlas, atlas.keeper.id))
