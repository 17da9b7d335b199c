"""Enough of the Hub's API, on loopback and in memory, for a real upload and download."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

REPOSITORY = r"(?P<name>[^/]+/[^/]+)"


def commit_of(files):
    return hashlib.sha1(repr(sorted(files.items())).encode()).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def reply(self, content, status=200, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for key, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(key.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_POST(self):
        body, path = self.rfile.read(int(self.headers.get("Content-Length", 0))), urlsplit(self.path).path
        repositories = self.server.repositories
        if path == "/api/validate-yaml":
            return self.reply({})
        if path == "/api/repos/create":
            asked = json.loads(body)
            name = f"{asked['organization']}/{asked['name']}"
            if name.startswith("refused/"):
                return self.reply({"error": "You may not write here"}, 403)
            private = asked.get("private") or asked.get("visibility") == "private"
            repositories.setdefault(name, {"private": private, "branches": {"main": {}}})
            return self.reply({"url": f"{self.server.url}/{'datasets/' * (asked.get('type') == 'dataset')}{name}"})
        name, action, revision = re.fullmatch(rf"/api/\w+/{REPOSITORY}/(\w+)/(.+)", path).groups()
        files = repositories[name]["branches"].setdefault(revision, {})
        if action == "preupload":
            modes = [{**file, "uploadMode": "regular", "shouldIgnore": False} for file in json.loads(body)["files"]]
            return self.reply({"files": modes})
        for line in map(json.loads, body.splitlines() if action == "commit" else ()):
            if line["key"] == "file":
                files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
        return self.reply({"commitUrl": f"{self.server.url}/{name}/commit/1", "commitOid": commit_of(files)})

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        parts = re.fullmatch(rf"(?:/datasets)?/{REPOSITORY}/(resolve)/([^/]+)/(.+)", path)
        parts = parts or re.fullmatch(rf"/api/\w+/{REPOSITORY}(?:/(\w+)/([^/]+)/?(.*))?", path)
        if not parts or parts["name"] not in self.server.repositories:
            return self.reply({"error": "No such repository"}, 404, X_Error_Code="RepoNotFound")
        name, action, revision, file = parts.groups()
        repository = self.server.repositories[name]
        branches = {**repository["branches"], **{commit_of(files): files for files in repository["branches"].values()}}
        files = branches[revision or "main"]
        if file and file not in files:
            return self.reply(
                {"error": "No such file"}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit_of(files)
            )
        if action == "resolve":
            return self.reply(files[file], ETag=hashlib.sha1(files[file]).hexdigest(), X_Repo_Commit=commit_of(files))
        if action == "tree":
            return self.reply([{"type": "file", "path": key, "size": len(files[key]), "oid": "0"} for key in files])
        siblings = [{"rfilename": key} for key in files]
        return self.reply({"id": name, "sha": commit_of(files), "private": repository["private"], "siblings": siblings})

    do_HEAD = do_GET


@contextmanager
def stand_in_hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.repositories, server.url = {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
