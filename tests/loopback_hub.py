"""A mock Hugging Face Hub on loopback, with the endpoints that the real client needs to upload and download."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote, urlsplit

TOKEN = "hf_writetokenforthetests"
FREE_ACCOUNT = "free"
_LFS_THRESHOLD_BYTES = 100_000


@dataclass
class Repository:
    private: bool
    files: dict = field(default_factory=dict)
    commit_count: int = 0
    #: By path, the title of the commit that last wrote the file.
    commit_titles: dict = field(default_factory=dict)

    @property
    def sha(self):
        return hashlib.sha1(f"{id(self)} {self.commit_count}".encode()).hexdigest()


def _compute_object_id(content):
    if len(content) > _LFS_THRESHOLD_BYTES:
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


class Hub(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories = {}
        self.blobs = {}
        Thread(target=self.serve_forever, daemon=True).start()

    def build_environment(self, home_directory, token=TOKEN):
        return {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(home_directory),
            "HF_TOKEN": token,
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_ETAG_TIMEOUT": "60",
        }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def send_content(self, content, status=200, **headers):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(content), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def route_request(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_authorized = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        if self.command == "PUT":
            hub.blobs[path.rpartition("/")[2]] = body
            return self.send_content({})
        if path == "/api/validate-yaml":
            return self.send_content({})
        if self.command == "POST" and not is_authorized:
            return self.send_content({"error": f"{self.headers.get('Authorization')} may not write here"}, 403)
        if path == "/api/repos/create":
            payload = json.loads(body)
            name = f"{payload['organization']}/{payload['name']}"
            if payload.get("type") == "space" and payload["organization"] == FREE_ACCOUNT:
                return self.send_content({"error": "Gradio Spaces require a subscription"}, 402)
            hub.repositories.setdefault(
                name, Repository(bool(payload.get("private")) or payload.get("visibility") == "private")
            )
            return self.send_content({"url": f"{hub.url}/{'spaces/' if payload.get('type') == 'space' else ''}{name}"})
        match = re.fullmatch(r"(?:/api/models|/api/spaces|/spaces)?/([^/]+/[^/]+?)(?:\.git)?(?:/(.*))?", path)
        repository = match and hub.repositories.get(match[1])
        if not repository or (repository.private and not is_authorized):
            return self.send_content({"error": "Repository not found"}, 404, X_Error_Code="RepoNotFound")
        return self.handle_repository_request(match[1], repository, match[2] or "", body)

    def handle_repository_request(self, name, repository, action, body):
        hub, files = self.server, repository.files
        if action.startswith("preupload"):
            payload = json.loads(body)["files"]
            modes = [
                {
                    "path": file["path"],
                    "uploadMode": "lfs" if file["size"] > _LFS_THRESHOLD_BYTES else "regular",
                    "shouldIgnore": False,
                }
                for file in payload
            ]
            return self.send_content(
                {
                    "files": [
                        {**mode, "oid": _compute_object_id(files[mode["path"]]) if mode["path"] in files else None}
                        for mode in modes
                    ]
                }
            )
        if action == "info/lfs/objects/batch":
            objects = json.loads(body)["objects"]
            for blob in objects:
                if blob["oid"] not in hub.blobs:
                    blob["actions"] = {"upload": {"href": f"{hub.url}/blobs/{blob['oid']}"}}
            return self.send_content({"objects": objects})
        if action.startswith("commit"):
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "header":
                    title = line["value"]["summary"]
                    continue
                repository.commit_titles[line["value"]["path"]] = title
                if line["key"] == "deletedFile":
                    del files[line["value"]["path"]]
                elif line["key"] == "file":
                    files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
                elif line["key"] == "lfsFile":
                    files[line["value"]["path"]] = hub.blobs[line["value"]["oid"]]
            repository.commit_count += 1
            return self.send_content(
                {"commitOid": repository.sha, "commitUrl": f"{hub.url}/{name}/commit/{repository.sha}"}
            )
        if action.startswith("tree"):
            listed_paths = files if action.count("/") == 1 else {}
            entries = [{"type": "file", "path": path, "size": len(files[path]), "oid": "0"} for path in listed_paths]
            for entry in entries if "expand=true" in self.path.lower() else ():
                title = repository.commit_titles[entry["path"]]
                entry["lastCommit"] = {"id": repository.sha, "title": title, "date": "2026-01-01T00:00:00.000Z"}
            return self.send_content(entries)
        if action.startswith("resolve"):
            content = files.get(action.split("/", 2)[2])
            if content is None:
                return self.send_content({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=repository.sha)
            return self.send_content(content, ETag=f'"{_compute_object_id(content)}"', X_Repo_Commit=repository.sha)
        siblings = [{"rfilename": path} for path in files]
        return self.send_content(
            {"id": name, "sha": repository.sha, "private": repository.private, "siblings": siblings}
        )

    do_GET = do_HEAD = do_POST = do_PUT = route_request
