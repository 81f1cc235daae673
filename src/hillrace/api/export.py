"""What `Results.export` does for each format."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from hillrace.analysis import exports
from hillrace.engine.checks import unknown

if TYPE_CHECKING:
    from hillrace.api.results import Results

_BY_SUFFIX = {".csv": "csv", ".parquet": "parquet", ".tex": "latex"}
_WRITERS = {"csv": exports.write_csv, "parquet": exports.write_parquet}
_FIGURES = ("pdf", "svg", "png")
_FORMATS = (*_BY_SUFFIX.values(), "iohprofiler", *_FIGURES)


def export(results: "Results", path: Path, format: str | None, table: str | None) -> Path:
    """Check the request, then write it."""
    by_suffix = _BY_SUFFIX.get(path.suffix.lower())
    if (kind := path.suffix.lower().removeprefix(".")) in _FIGURES and not path.is_dir():
        raise ValueError(f"A study has many figures, a file each. Name a folder, and give the format {kind}.")
    format = format.lower() if format else by_suffix or ("csv" if path.is_dir() or not path.suffix else None)
    if format is None:
        raise ValueError(f"Name a .csv, .parquet or .tex file, or a folder. If {path} is a new folder, give a format.")
    if format not in _FORMATS:
        raise unknown("format", format, _FORMATS)
    if by_suffix not in (None, format) or (by_suffix is None and path.is_file()):
        raise ValueError(f"Cannot write {format} to {path}. Name a folder, or a file with that format's suffix.")
    if table is not None and table not in (tables := dict.fromkeys([*results._tables(), "ert", "aocc"])):
        raise unknown("table", table, tables)
    if table is not None and format not in _WRITERS:
        raise ValueError(f"A table can be chosen only for csv and parquet, not for {format}.")

    folder = path.parent if by_suffix else path
    folder.mkdir(parents=True, exist_ok=True)
    if format in _WRITERS:
        names = [table or "runs"] if table or by_suffix else results._tables()
        frames = [results.runs if name == "runs" else getattr(results, name)() for name in names]
        files = [path] if by_suffix else [folder / f"{name}.{format}" for name in names]
        for frame, file in () if by_suffix else zip(frames, files, strict=True):
            exports.check_own(file, partial(exports.is_export_of, frame))
        for frame, file in zip(frames, files, strict=True):
            _WRITERS[format](frame, file)
    elif format == "iohprofiler":
        exports.write_iohprofiler(results.dataset, folder)
    elif format == "latex":
        from hillrace.report import latex

        if not by_suffix:
            path = folder / "tables.tex"
            exports.check_own(path, lambda found: exports.opening(found).startswith(latex.FIRST_LINE.encode()))
        path.write_text(latex.document(results.contests, results.caveats()), encoding="utf-8")
    else:
        results._save_figures(folder, format)
    return path
