"""Tell which program wrote a file or a folder of results, and read it.

To add a format, add a module to this folder that defines `FORMAT`.
"""

import glob
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module
from pathlib import Path, PurePosixPath
from pkgutil import iter_modules

from studies.imports import design_columns, trial_file
from studies.imports.results import File, FileFormat, FileResults, ImportOptions
from tablefiles.archives import Archive
from tablefiles.cells import some, storable
from tablefiles.errors import InputError, option
from tablefiles.table import open_content, read_file

_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".json", ".jsonl", ".ndjson", ".eval", ".parquet"}
_DOCUMENTS = {"[Content_Types].xml", "mimetype"}  # members of a zip archive that is no folder


@cache
def known_formats() -> dict[str, FileFormat]:
    """By name, in the order in which they are tried. Their readers are slow to import."""
    modules = [import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__)]
    found = [module.FORMAT for module in (trial_file, *modules) if hasattr(module, "FORMAT")]
    return {each.name: each for each in sorted(found, key=lambda each: -each.priority)}


def read_results(path: Path, options: ImportOptions, filename: str = "") -> FileResults:
    """Read a file, a folder or a zipped folder. `filename` is the name of an uploaded file."""
    name = storable(filename or path.name or str(path))
    if path.is_dir():
        below = (each for each in sorted(path.rglob("*")) if each.is_file())
        files = [_file(each, each.relative_to(path).as_posix()) for each in below]
        return _read_folder(name, files, options)
    content = path if path.is_file() else read_file(path)  # a pipe can be read only once
    file = File(name, partial(open_content, content), "" if filename else _folder_of(path))
    detected = _detect(file)
    if not detected and file.members is not None and not file.members & _DOCUMENTS:
        with file.open() as stream:
            return _read_folder(name, _files_in(Archive(stream, name)), options)
    format, files = known_formats()[options.format or detected or trial_file.FORMAT.name], [file]
    if format.companion and not filename:
        beside = sorted(path.parent.glob(f"*{glob.escape(format.companion(name))}"))
        files += [_file(each, each.name) for each in beside if each.is_file() and each != path]
    return read_files(format, files, options)


def _detect(file: File) -> str:
    """The format's name, or "" for none that is known."""
    return next((name for name, format in known_formats().items() if format.detect(file)), "")


def read_files(format: FileFormat, files: Sequence[File], options: ImportOptions) -> FileResults:
    if options.match and not format.has_wording:
        raise InputError(
            f"Items of the {format.name} format are matched by id. Leave out {option('match')}."
        )
    if options.confidence_scale and not format.has_confidence_scale:
        raise InputError(f"{option('confidence_scale')} is not for {format.title}. Leave it out.")
    refused = {
        "factor": options.factors and not format.has_design,
        "outcome": options.outcomes and not format.has_design,
        "rating_scale": options.rating_scale and format is not trial_file.FORMAT,
    }
    if name := next(filter(refused.get, refused), ""):
        raise InputError(
            f"{option(name)} cannot be used with {format.title}. "
            "Import it without, export the trials, and add the column to that table."
        )
    results = format.read(files, options)
    results.notes += design_columns.notes_on_levels(results, options)
    if format is not trial_file.FORMAT:
        results.notes.insert(0, f"Read as {format.title}.")
    results.notes = list(dict.fromkeys(results.notes))
    return results


def _read_folder(name: str, files: list[File], options: ImportOptions) -> FileResults:
    files = [file for file in files if not _is_hidden(file.path)]
    found = defaultdict(list)
    for file in files:
        if file.path.suffix.lower() in _SUFFIXES:
            found[_detect(file)].append(file)
    formats = known_formats()
    names = [each for each in formats if each in found]
    if len(names) > 1 and not options.format:
        raise InputError(
            f"{name} holds results in several formats: {', '.join(names)}. "
            f"Import one at a time, as with {option('format', names[0])}."
        )
    format = formats.get(options.format or next(iter(names), ""))
    chosen = (found[format.name] or found[""]) if format else []
    if not format or not chosen:
        raise InputError(
            f"{name} holds no results that can be recognised. Name one file in it, "
            f"or say what the files are with {option('format')}, one of: {', '.join(formats)}."
        )
    if format.companion:
        endings = {(file.path.parent, format.companion(file.name)) for file in chosen}
        chosen = chosen + [
            file
            for file in files
            if file not in chosen
            and any(
                file.path.parent == folder and file.name.endswith(end) for folder, end in endings
            )
        ]
    results, used = read_files(format, chosen, options), {file.name for file in chosen}
    if others := [file.name for file in files if file.name not in used]:
        results.notes.append(f"Other files, which were not read: {some(others, 10)}.")
    return results


def _is_hidden(path: PurePosixPath) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts)


def _file(path: Path, name: str) -> File:
    return File(storable(name), partial(open_content, path), _folder_of(path))


def _folder_of(path: Path) -> str:
    return storable(path.absolute().parent.name)


def _files_in(archive: Archive) -> list[File]:
    return [
        File(storable(name), partial(archive.open, name), PurePosixPath(name).parent.name)
        for name in sorted(archive.members)
    ]
