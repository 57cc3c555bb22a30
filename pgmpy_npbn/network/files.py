"""Writing a saved network or a report to disk."""

import os
import uuid
from pathlib import Path

# pgmpy's own formats, and others that a name would promise to the next program that opens the file
_OTHER_FORMATS = {
    *(".bif", ".xmlbif", ".xml", ".uai", ".net", ".xdsl", ".xbn", ".dot", ".gml", ".graphml", ".rds"),
    *(".pkl", ".pickle", ".joblib", ".npy", ".npz", ".h5", ".gz", ".zip"),
    *(".csv", ".tsv", ".xls", ".xlsx", ".parquet", ".duckdb", ".html", ".pdf", ".png", ".jpg", ".svg"),
}


def write_json(filename: str | os.PathLike[str], text: str) -> None:
    """Write a saved network, under any name that does not promise another format."""
    suffix = Path(filename).suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise ValueError(
            f"Cannot save to {filename}: a network is saved as JSON, not as {suffix}. End the name in .json. "
            "For pgmpy's formats, such as BIF, save model.to_discrete()."
        )
    write_whole(filename, text)


def write_whole(filename: str | os.PathLike[str], text: str) -> None:
    """Write beside the file and rename, so that a failure leaves what was there."""
    path = Path(filename).resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {filename}: there is no folder {path.parent}.")
    if path.exists() and not path.is_file():
        raise OSError(f"Cannot save to {path}: it is not a regular file.")
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="utf-8") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
