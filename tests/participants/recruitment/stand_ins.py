"""Local stand-ins for Prolific, SONA and Connect, built from what each documents."""

import csv
import io
import json
import secrets
import time
from functools import cache
from urllib.parse import urlencode

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.stand_in import StandIn


@cache
def private_key(name):
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class Service(StandIn):
    """`faults` holds replies to give before the true ones."""

    def __init__(self):
        self.requests, self.faults = [], []
        super().__init__()

    def answer(self, method, path, query, headers, body):
        assert method == "GET"
        self.requests.append(path)
        return self.faults.pop(0) if self.faults else self.reply(path, query)


class Prolific(Service):
    KEYS_PATH = "/.well-known/study/jwks.json"
    WORKSPACE, STUDY = "6a" * 12, "5b" * 12

    def __init__(self):
        super().__init__()
        self.kid, self.submissions = "first", {}

    def reply(self, path, query):
        key = jwt.algorithms.RSAAlgorithm.to_jwk(private_key(self.kid).public_key(), as_dict=True)
        keys = {"keys": [key | {"kid": self.kid, "alg": "RS256", "use": "sig"}]}
        return (200, json.dumps(keys)) if path == self.KEYS_PATH else (404, "")

    def send(self, study_url, person, *, signed=False):
        """The address that Prolific opens for a person, which starts their submission."""
        new = {"id": secrets.token_hex(12), "status": "ACTIVE", "code": ""}
        submission = self.submissions.setdefault(person, new)
        ids = {"PROLIFIC_PID": person, "STUDY_ID": self.STUDY, "SESSION_ID": submission["id"]}
        for name, id in ids.items():
            study_url = study_url.replace(f"{{{{%{name}%}}}}", id)
        return f"{study_url}&prolific_token={self.token(ids, study_url)}" if signed else study_url

    def token(self, ids, audience, key=None, workspace=WORKSPACE, **changes):
        now = int(time.time())
        claims = {
            "iss": "https://www.prolific.com",
            "iat": now,
            "exp": now + 120,
            "aud": audience,
            "sub": ids["SESSION_ID"],
            "prolific": ids | {"workspace_id": workspace},
        } | changes
        claims = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(claims, private_key(key or self.kid), "RS256", {"kid": self.kid})

    def receive(self, person, url):
        """The person follows a completion link."""
        prefix = "https://app.prolific.com/submissions/complete?cc="
        assert url.startswith(prefix)
        self.submissions[person] |= {"status": "AWAITING REVIEW", "code": url.removeprefix(prefix)}

    def export(self):
        return export_of(
            (each["id"], person, each["status"], each["code"])
            for person, each in self.submissions.items()
        )


def export_of(submissions):
    """The demographic export of (submission id, participant id, status, code)."""
    text = io.StringIO(newline="")
    text.write(
        "Submission id,Participant id,Status,Custom study tncs accepted at,Started at,Completed at,"
        "Reviewed at,Archived at,Time taken,Completion code,Total approvals,Age,Language\r\n"
    )
    for id, person, status, code in submissions:
        about = ["CONSENT_REVOKED"] * 2 if status == "RETURNED" else [31, "English, Welsh"]
        times = ["Not Applicable", "2026-03-02T10:15:09.179000Z", "", "", "", 412]
        csv.writer(text).writerow([id, person, status, *times, code, 87, *about])
    return text.getvalue().encode()


class Sona(Service):
    PATH = "/services/SonaAPI.svc/WebstudyCredit"
    EXPERIMENT, TOKEN = "417", "9d" * 16

    def __init__(self):
        super().__init__()
        self.signed_up, self.credited, self.lose_replies = set(), [], 0
        query = {"experiment_id": self.EXPERIMENT, "credit_token": self.TOKEN}
        self.completion_url = f"{self.url}{self.PATH}?{urlencode(query)}&survey_code=XXXX"

    def send(self, study_url, code):
        self.signed_up.add(code)
        return study_url.replace("%SURVEY_CODE%", code)

    def reply(self, path, query):
        code, token = query.get("survey_code"), query.get("credit_token")
        if path != self.PATH:
            return 404, ""
        if (query.get("experiment_id"), token) != (self.EXPERIMENT, self.TOKEN):
            return self.xml(error=f"Invalid experiment_id or credit_token. ## {token}")
        if code not in self.signed_up:
            return self.xml(error=f"Invalid survey_code. ## {code}")
        if code in self.credited:
            return self.xml(error="You have already received credit for this study.")
        self.credited.append(code)
        if self.lose_replies:
            self.lose_replies -= 1
            return None, ""
        return self.xml()

    def xml(self, error=""):
        granted = (
            '<a:Errors i:nil="true"/><a:Result><a:credit_status>G</a:credit_status></a:Result>'
        )
        refused = f'<a:Errors><b:string>{error}</b:string></a:Errors><a:Result i:nil="true"/>'
        return 200, (
            '<WebstudyCreditResponse xmlns="urn:sona"><WebstudyCreditResult xmlns:a="urn:a" '
            f'xmlns:b="urn:b" xmlns:i="urn:i">{refused if error else granted}'
            "</WebstudyCreditResult></WebstudyCreditResponse>"
        )


class Connect:
    """Connect is never called: it adds ids to the link and takes people back at an address."""

    COMPLETE = "https://connect.cloudresearch.com/participant/project/A1B2C3D4E5/complete"
    PARTIAL = "https://connect.cloudresearch.com/participant/project/F6A7B8C9D0/complete"

    @staticmethod
    def send(project_url, person):
        ids = {"participantId": person, "assignmentId": "A5" * 16, "projectId": "9C" * 16}
        return f"{project_url}?{urlencode(ids)}"
