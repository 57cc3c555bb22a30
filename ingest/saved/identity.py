"""IDs for players in files that have only names."""

import hashlib

import pandas as pd


def with_player_ids(advanced: pd.DataFrame, base: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give both tables a PLAYER_ID: NBA.com's where either table has it, otherwise one made from the name.

    Made IDs are negative, which NBA.com's never are, and do not depend on the file or the order of its rows.
    """
    if "PLAYER_ID" in advanced and "PLAYER_ID" in base:
        return advanced, base
    details = [name for name in ("TEAM_ABBREVIATION", "AGE") if name in advanced and name in base]
    namesakes = {name for table in (advanced, base) for name in table["PLAYER_NAME"][table.duplicated("PLAYER_NAME")]}

    def made_ids(table: pd.DataFrame) -> pd.Series:
        players = table[["PLAYER_NAME", *details]].itertuples(index=False)
        return pd.Series([_made_id(*(row if row[0] in namesakes else row[:1])) for row in players], index=table.index)

    real_ids = {}
    for table in (advanced, base):
        if "PLAYER_ID" in table:
            real_ids = dict(zip(made_ids(table), table["PLAYER_ID"], strict=True))

    def identified(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(PLAYER_ID=[real_ids.get(made, made) for made in made_ids(table)])

    return identified(advanced), identified(base)


def _made_id(*traits: object) -> int:
    # 48 bits survive as a float, as in a spreadsheet or a browser.
    digest = hashlib.blake2b("|".join(map(str, traits)).casefold().encode(), digest_size=6).digest()
    return -1 - int.from_bytes(digest)
