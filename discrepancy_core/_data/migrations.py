"""The headers of older format versions, brought up to the present one."""

from typing import Any


def migrated(header: dict[str, Any]) -> dict[str, Any]:
    """`header` as this release would have written it."""
    if header["format_version"] == 1 and header["content"] == "model":
        return header | {"open_with": _opener_in_version_1(header.get("metadata", {}))}
    return header


def _opener_in_version_1(metadata: dict[str, Any]) -> str | None:
    """Version 1 marked an encoded table only by the list of columns in its metadata."""
    match metadata:
        case {"table": [{"levels": _, "shares": _}, *_]}:
            return "discrepancy_plugins.workbench.load_table"
    return None
