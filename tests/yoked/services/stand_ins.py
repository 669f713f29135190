"""Strict local stand-ins for Prolific's and Zenodo's APIs. Neither can publish or pay."""

import hashlib
import json
import re

from django.test import Client

from tests.support.stand_in import StandIn
from yoked.workflows.access.accounts import new_token

TOKEN = "the-secret-token"
LOST = "the request is carried out, and its reply is lost"
HANGS = "the connection breaks before anything is done"


class Api(StandIn):
    """`faults` holds, for a method, what happens to its next requests: a status, LOST or HANGS."""

    def __init__(self):
        self.requests, self.faults = [], {"GET": [], "POST": [], "PUT": [], "DELETE": []}
        super().__init__()

    def answer(self, method, path, query, headers, body):
        self.requests.append((method, path))
        fault = self.faults[method].pop(0) if self.faults[method] else None
        if headers["Authorization"] != f"{self.scheme} {TOKEN}":
            status, reply = 401, {"detail": "Unknown token"}
        elif fault in (None, LOST):
            status, reply = self.reply(method, path, query, body)
        else:
            status, reply = fault, {"error": {"detail": {"reward": [f"No, {TOKEN}."]}}}
        text = "" if status == 204 else json.dumps(reply)
        return None if fault in (LOST, HANGS) else status, text


class ProlificApi(Api):
    scheme = "Token"
    TYPES = {"name": str, "description": str, "external_study_url": str, "reward": int}
    TYPES |= {"total_available_places": int, "estimated_completion_time": int}

    def __init__(self):
        super().__init__()
        self.studies, self.submissions = [], []

    def reply(self, method, path, query, body):
        match method, path.removeprefix("/api/v1/").split("/"):
            case "GET", ["users", "me", ""]:
                return 200, {"id": "me"}
            case "POST", ["studies", ""]:
                return self.create(json.loads(body))
            case "GET", ["studies", ""]:
                return self.page(self.studies, query)
            case "GET", ["studies", id, ""]:
                return next(((200, s) for s in self.studies if s["id"] == id), (404, {}))
            case "GET", ["submissions", ""] if query["study"] in (s["id"] for s in self.studies):
                return self.page([s for s in self.submissions if s["of"] == query["study"]], query)
        return 404, {}

    def create(self, study):
        codes = study["completion_codes"]
        actions = [action for code in codes for action in code["actions"]]
        if not (
            all(type(study.get(name)) is kind and study[name] for name, kind in self.TYPES.items())
            and study["prolific_id_option"] == "url_parameters"
            and len({code["code"] for code in codes}) == len(codes)
            and all(a["action"] == "MANUALLY_REVIEW" or a["return_reason"] for a in actions)
        ):
            return 400, {"error": {"detail": "Not a valid study."}}
        self.studies.append(study | {"id": f"{len(self.studies) + 1:024x}"})
        return 201, self.studies[-1]

    def page(self, rows, query):
        size, number = min(int(query.get("page_size", 20)), 20), int(query.get("page", 1))
        if not (results := rows[size * (number - 1) : size * number]) and number > 1:
            return 404, {"detail": "Invalid page."}
        return 200, {"results": results, "meta": {"count": len(rows)}}


class ZenodoApi(Api):
    scheme = "Bearer"
    REQUIRED = ("upload_type", "title", "description", "creators", "access_right", "license")

    def __init__(self):
        super().__init__()
        self.drafts, self.files, self.made = {}, {}, 0
        self.bucket_host, self.damage = self.url, b""

    def reply(self, method, path, query, body):
        if (method, path) == ("POST", "/api/deposit/depositions"):
            number = self.made = self.made + 1
            self.drafts[number] = {
                "id": number,
                "submitted": False,
                "links": {"bucket": f"{self.bucket_host}/api/files/{number}"},
                "metadata": json.loads(body).get("metadata", {})
                | {"prereserve_doi": {"doi": f"10.5072/zenodo.{number}"}},
            }
            return 201, self.drafts[number]
        if path == "/api/deposit/depositions":
            found = (d for d in self.drafts.values() if query.get("q", "") in str(d["metadata"]))
            return 200, [draft | {"links": {}} for draft in found]
        found = re.fullmatch(
            r"/api/(?:deposit/depositions/(\d+)(?:/files/\w+)?|files/(\d+)/([^/]+))", path
        )
        if not (found and (draft := self.drafts.get(int(found[1] or found[2])))):
            return 404, {"message": "PID does not exist."}
        own = {key: content for key, content in self.files.items() if key[0] == draft["id"]}
        ids = {hashlib.sha256(content).hexdigest(): key for key, content in own.items()}
        if method == "GET":
            return 200, draft | {"files": [{"id": id, "filename": ids[id][1]} for id in ids]}
        if draft["submitted"]:
            return 403, {"message": "Bucket is locked for modifications."}
        if method == "DELETE":
            if (key := ids.get(path.rpartition("/")[2])) is None:
                return 404, {"message": "File does not exist."}
            del self.files[key]
            return 204, None
        if found[3]:
            self.files[draft["id"], found[3]] = body
            return 201, {"checksum": f"md5:{hashlib.md5(body + self.damage).hexdigest()}"}
        metadata = json.loads(body)["metadata"]
        if missing := [name for name in self.REQUIRED if not metadata.get(name)]:
            return 400, {"errors": [{"field": name, "message": "Missing."} for name in missing]}
        draft["metadata"] = metadata
        return 200, draft


def post_as(user, route, body):
    """To the API, under the study."""
    headers = {"Authorization": f"Bearer {new_token(user, route)}"}
    return Client(headers=headers).post(f"/api/v1/studies/study/{route}", body, "application/json")
