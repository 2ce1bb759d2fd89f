"""image-archive.py FILE MARK [NAME [ARCHITECTURE [FLAW]]]: an image of BusyBox, with MARK in /mark.

It is the same for the same mark. With a flaw, it names the mark's layer and has an empty one in its
place: `hollow`; `cased`, under a key that only the engine reads; or `hollow-folder`, for Skopeo.
"""

import hashlib
import io
import json
import pathlib
import platform
import sys
import tarfile


def pack(files: dict[str, bytes], links: tuple[str, ...] = ()) -> bytes:
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o755
            archive.addfile(member, io.BytesIO(content))
        for name in links:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE, "busybox"
            archive.addfile(member)
    return output.getvalue()


def digest(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


def describe(kind: str, content: bytes) -> dict[str, object]:
    return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": digest(content), "size": len(content)}


def main(path: str, mark: str, name: str = "", architecture: str = "", flaw: str = "") -> None:
    base = pack({"bin/busybox": pathlib.Path("/bin/busybox").read_bytes()}, ("bin/cat", "bin/true"))
    named = pack({"mark": f"{mark}\n".encode()})
    top = pack({}) if flaw else named
    settings: dict[str, object] = {
        "architecture": architecture or {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
        "os": "linux",
        "config": {"Env": ["PATH=/bin", f"FLAW={flaw}"]},
        "rootfs": {"type": "layers", "diff_ids": [digest(base), digest(top if flaw == "cased" else named)]},
    }
    if flaw == "cased":
        settings["RootFS"] = {"type": "layers", "diff_ids": [digest(base), digest(named)]}
    config = json.dumps(settings).encode()

    if flaw != "hollow-folder":
        item = {"Config": "config", "Layers": ["base", "top"], "RepoTags": [name] if name else None}
        files = {"config": config, "base": base, "top": top, "manifest.json": json.dumps([item]).encode()}
        pathlib.Path(path).write_bytes(pack(files))
        return
    folder = pathlib.Path(path)
    folder.mkdir()
    for blob in config, base, top:
        (folder / digest(blob).removeprefix("sha256:")).write_bytes(blob)
    layers = [describe("layer.v1.tar", each) for each in (base, top)]
    manifest = {"schemaVersion": 2, "config": describe("config.v1+json", config), "layers": layers}
    (folder / "manifest.json").write_text(json.dumps(manifest))


main(*sys.argv[1:])
