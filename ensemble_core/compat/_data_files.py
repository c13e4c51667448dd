"""Tables in files: LIBSVM, delimited text, and the arrays that ``save_binary`` writes."""

import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from .._data import check_sparse
from ._rows import LibraryData, sizes_of_queries

_FIELDS = ("_label", "_weight", "_margin", "_sizes")


def save_rows(rows: LibraryData, path: str | os.PathLike[str]) -> None:
    """Write rows of numbers as NumPy's archive, which only ``load_rows`` reads."""
    arrays: dict[str, Any] = {name: getattr(rows, name) for name in _FIELDS}
    arrays["_names"] = rows._column_names()
    if sparse.issparse(rows._data):
        matrix = sparse.csr_array(rows._data)
        arrays |= {name: getattr(matrix, name) for name in ("data", "indices", "indptr", "shape")}
    elif (dense := np.asarray(rows._data)).dtype.kind in "biuf":
        arrays["dense"] = dense
    else:
        raise ValueError("save_binary takes only numbers. Use pickle for a table with categories.")
    with open(path, "wb") as file:
        np.savez(file, **{name: values for name, values in arrays.items() if values is not None})


def _load_archive(path: Path) -> dict[str, Any]:
    with np.load(path) as archive:
        found = dict(archive)
    if "dense" in found:
        data = found["dense"]
    else:
        parts = found["data"], found["indices"], found["indptr"]
        check_sparse(data := sparse.csr_matrix(parts, tuple(found["shape"])))
    names = found["_names"].tolist() if "_names" in found else None
    return {name: found.get(name) for name in _FIELDS} | {"_data": data, "_names": names}


def _load_libsvm(path: Path) -> dict[str, Any]:
    from sklearn.datasets import load_svmlight_file

    data, label, ids = load_svmlight_file(str(path), zero_based=True, query_id=True)
    sizes = sizes_of_queries(ids, "qid") if len(ids) else None
    return {"_data": data, "_label": label, "_sizes": sizes}


def load_rows(
    path: str | os.PathLike[str], label_column: int | None = 0, has_header: bool = False
) -> dict[str, Any]:
    """Read a file as attributes of ``LibraryData``. A colon in its first line means LIBSVM."""
    file = Path(path).expanduser()
    with open(file, "rb") as opened:
        first = opened.readline(1 << 20)
    if zipfile.is_zipfile(file):
        return _load_archive(file)
    if b"\0" in first:
        raise ValueError(f"{path} is not text. The libraries' own binary tables cannot be read.")
    if b":" in first and not has_header:
        return _load_libsvm(file)
    delimiter = next((each for each in ",\t" if each.encode() in first), None)
    table = np.genfromtxt(file, delimiter=delimiter, skip_header=int(has_header), ndmin=2)
    names = first.decode().strip().split(delimiter) if has_header else None
    if label_column is None:
        return {"_data": table, "_names": names}
    if names is not None:
        del names[label_column]
    data = np.delete(table, label_column, axis=1)
    return {"_data": data, "_label": table[:, label_column], "_names": names}


def with_width(data: Any, n_columns: int) -> Any:
    """Add empty columns to a sparse matrix, since a LIBSVM file does not say how many it has."""
    if not sparse.issparse(data) or data.ndim != 2 or data.shape[1] >= n_columns:
        return data
    matrix = sparse.csr_array(data)
    return sparse.csr_array(
        (matrix.data, matrix.indices, matrix.indptr), (data.shape[0], n_columns)
    )
