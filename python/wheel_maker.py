"""Makes the package's wheel for pip (PEP 517). It needs no other package, since a cluster often has no network."""
from __future__ import annotations

import base64
import hashlib
import re
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
[VERSION] = re.findall(r'^__version__ = "(.*)"', (HERE / "parscope/__init__.py").read_text(), re.MULTILINE)
INFO = f"parscope-{VERSION}.dist-info"
METADATA = f"""Metadata-Version: 2.1
Name: parscope
Version: {VERSION}
Summary: Annotates a program for parscope, and reads the runs that it makes
Requires-Python: >=3.8
Classifier: Typing :: Typed
Provides-Extra: pandas
Requires-Dist: pandas; extra == "pandas"
"""
WHEEL = "Wheel-Version: 1.0\nGenerator: parscope\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_wheel(folder: str, files: dict[str, bytes]) -> str:
    files = {**files, f"{INFO}/METADATA": METADATA.encode(), f"{INFO}/WHEEL": WHEEL.encode()}
    record = ""
    for path, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        record += f"{path},sha256={digest},{len(content)}\n"
    files[f"{INFO}/RECORD"] = f"{record}{INFO}/RECORD,,\n".encode()
    name = f"parscope-{VERSION}-py3-none-any.whl"
    with zipfile.ZipFile(Path(folder, name), "w") as wheel:
        for path, content in files.items():
            wheel.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED)
    return name


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    files = sorted(file for file in (HERE / "parscope").iterdir() if file.suffix in (".py", ".typed"))
    return write_wheel(wheel_directory, {f"parscope/{file.name}": file.read_bytes() for file in files})


def build_editable(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    return write_wheel(wheel_directory, {"parscope.pth": bytes(HERE) + b"\n"})
