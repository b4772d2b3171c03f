"""Making a session of a saved file, or of a pickle."""

from typing import Any

from ._handles import FilePath, load_parts
from ._library import Error
from ._session import Session


def load(
    path: FilePath | bytes,
    *,
    device: object = None,
    threads: int = 0,
    max_graphs: int = 0,
    max_arena_bytes: int = 0,
    max_trace_rows: int = 0,
) -> Session:
    """The session that `Session.save` wrote. The file holds machine code, so load only one that you trust.

    `path` names the file, or is its contents as bytes. The options are those of Session. On a device that the
    file was not made for, the session warns, and runs all the same.
    """
    network, plan = load_parts(path)

    def session_on(where: object) -> Session:
        return Session(
            network,
            plan,
            device=where,
            threads=threads,
            max_graphs=max_graphs,
            max_arena_bytes=max_arena_bytes,
            accept_foreign_plan=True,
            max_trace_rows=max_trace_rows,
        )

    if str(device) == "auto":  # which otherwise passes over a GPU that has no NVRTC
        try:
            return session_on("cuda")
        except Error as error:
            if error.code != "unavailable":
                raise
    return session_on(device)


def unpickle_session(contents: bytes, device: str | None, options: dict[str, Any]) -> Session:
    """Where its device is missing, it takes that of its first call."""
    try:
        return load(contents, device=device, **options)
    except Error as error:
        if error.code != "unavailable":
            raise
    return load(contents, **options)
