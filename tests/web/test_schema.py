"""The API against its own OpenAPI schema, with valid requests and with requests that schemathesis generates."""

from collections import defaultdict

import pytest
import schemathesis
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.wsgi import get_wsgi_application
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.validation import validate_schema
from hypothesis import HealthCheck, Phase, given, settings
from jsonschema import Draft4Validator
from schemathesis import GenerationMode

from tests.factories import create_steak_jpeg
from webapp.accounts.services import create_token

STUDY_PATH = "/api/studies/{study}/"
UNEXERCISED_OPERATIONS = {
    ("get", "versions/{id}/estimate/"),  # Needs a model of readings.
    ("post", "versions/{id}/onnx/"),  # Needs a network.
    ("post", "annotations/{id}/draft/"),  # Needs a segmentation model.
    ("post", "rounds/{id}/answer/"),  # Needs an open round.
}
"""Operations whose preconditions the fixture does not meet. Their apps' own tests send valid requests to them."""


@pytest.fixture(scope="module")
def openapi_schema():
    return SchemaGenerator().get_schema(public=True)


def convert_to_json_schema(node):
    """Return `node` with OpenAPI 3.0's `nullable` expressed in JSON Schema."""
    if isinstance(node, list):
        return [convert_to_json_schema(item) for item in node]
    if not isinstance(node, dict):
        return node
    converted = {key: convert_to_json_schema(value) for key, value in node.items()}
    return {"anyOf": [converted, {"type": "null"}]} if node.get("nullable") is True else converted


class SchemaCheckingClient:
    """Sends requests that must succeed, and validates each response against the schema of its operation."""

    def __init__(self, study_client, openapi_schema):
        self.study_client = study_client
        self.components = convert_to_json_schema(openapi_schema["components"])
        self.operations = {
            (method, path.removeprefix(STUDY_PATH)): operation
            for path, operations in openapi_schema["paths"].items()
            for method, operation in operations.items()
        }
        self.exercised_operations = set()
        self.schema_violations = []

    def send_request(self, method, path, record_id=None, body=None):
        url = path if path.startswith("/") else STUDY_PATH + path
        url = url.format(study=self.study_client.study.slug, id=record_id)
        is_form = method == "get" or "file" in (body or {})
        options = {} if is_form else {"content_type": "application/json"}
        response = getattr(self.study_client.client, method)(url, body, **options)
        assert 200 <= response.status_code < 300, (method, path, response.content)
        documented_responses = self.operations[method, path]["responses"]
        assert str(response.status_code) in documented_responses, (method, path, response.status_code)
        self.exercised_operations.add((method, path))
        if response.streaming or response.get("Content-Type") != "application/json":
            return response
        schema = documented_responses[str(response.status_code)]["content"]["application/json"]["schema"]
        validator = Draft4Validator(convert_to_json_schema(schema) | {"components": self.components})
        for error in validator.iter_errors(response.json()):
            self.schema_violations.append((method, path, error.json_path, error.message[:200]))
        return response.json()


def exercise_reads(client, record_ids):
    for method, path in client.operations:
        if method == "get" and (method, path) not in UNEXERCISED_OPERATIONS:
            query = {"by": f"attribute:{record_ids['attributes']}"} if path == "sources/ranking/" else None
            client.send_request(method, path, record_ids.get(path.partition("/")[0]), query)


def exercise_records(client, record_ids):
    """Create, replace, update and delete a record of each kind, as far as the API offers those operations."""
    study = client.study_client.study
    marbling_id = study.attributes.get(name="marbling").pk
    brix_id = study.attributes.get(name="brix").pk
    bodies = {
        "products": {"name": "New"},
        "samples": {"name": "New"},
        "attributes": {"name": "New"},
        "labels": {"name": "New"},
        "scores": {"attribute": marbling_id, "image": record_ids["images"], "value": 1},
        "readings": {"attribute": brix_id, "sample": record_ids["samples"], "value": 1, "replicate": "new"},
        "limits": {"key": f"attribute:{brix_id}", "low": 1},
        "rankings": {"name": "New", "criteria": [{"key": f"attribute:{marbling_id}", "direction": "higher"}]},
    }
    for kind, body in bodies.items():
        record_id = client.send_request("post", f"{kind}/", body=body)["id"]
        for method in ("put", "patch", "delete"):
            if (method, f"{kind}/{{id}}/") in client.operations:
                client.send_request(method, f"{kind}/{{id}}/", record_id, body)
    for method in ("put", "patch"):
        client.send_request(method, "", body={"name": study.name})
        client.send_request(method, "images/{id}/", record_ids["images"], {"px_per_mm": 2})
    client.send_request("post", "images/assign/", body={"images": [record_ids["images"]], "px_per_mm": 3})
    deletion = client.send_request("delete", "images/{id}/", record_ids["images"])
    client.send_request("post", "changes/{id}/undo/", deletion["id"])
    client.send_request("post", "/api/studies/", body={"name": "Second"})
    client.send_request("post", "rankings/{id}/publish/", record_ids["rankings"])
    client.send_request("post", "flags/{id}/clear/", record_ids["flags"])


def exercise_annotations(client, record_ids):
    study_client = client.study_client
    annotation_id = client.send_request("post", "annotations/", body={"image": record_ids["images"]})["id"]
    edit = {"uid": "a", "label": record_ids["labels"], "outline": [[[[0, 0], [9, 0], [9, 9]]]]}
    client.send_request("post", "annotations/{id}/save/", annotation_id, {"base": 0, "edits": [edit]})
    history = client.send_request("get", "annotations/{id}/history/", annotation_id)
    restored = client.send_request(
        "post", "annotations/{id}/restore/", annotation_id, {"id": history["results"][0]["id"]}
    )
    client.send_request("post", "annotations/{id}/submit/", annotation_id, {"revision": restored["revision"]})
    client.send_request("post", "annotations/{id}/review/", record_ids["annotations"], {"accept": True})
    client.send_request("post", "annotations/{id}/reopen/", annotation_id)
    client.send_request("post", "annotations/assign/", body={"experts": [study_client.users["expert"].username]})


def exercise_versions(client, record_ids):
    study_client = client.study_client
    first_id = record_ids["versions"]
    job = client.send_request("post", "versions/", body={"target": "marbling", "method": "texture-linear"})
    second_id = study_client.run_job_to_completion(job)["id"]
    for version_id in (first_id, second_id):
        client.send_request("post", "versions/{id}/promote/", version_id, {})
    client.send_request("post", "versions/{id}/rollback/", second_id, {})
    client.send_request("post", "versions/{id}/compare/", first_id, {"other": second_id})
    client.send_request("post", "versions/{id}/repeat/", first_id)
    client.send_request("post", "estimates/", body={"target": "marbling"})
    package = b"".join(client.send_request("post", "versions/{id}/export/", first_id).streaming_content)
    client.send_request("post", "versions/import/", body={"file": SimpleUploadedFile("model.foodqc", package)})


def exercise_files_and_jobs(client):
    def create_image_body():
        return {"file": SimpleUploadedFile("new.jpg", create_steak_jpeg(99, 8))}

    upload_id = client.send_request("post", "imports/")["id"]
    client.send_request("post", "imports/{id}/files/", upload_id, create_image_body())
    job = client.send_request("post", "imports/{id}/start/", upload_id, {})
    client.send_request("post", "jobs/{id}/cancel/", job["id"])
    client.send_request("post", "jobs/{id}/retry/", job["id"])
    client.send_request("post", "/api/measure/", body=create_image_body())
    client.send_request("post", "measurements/", body={})
    client.send_request("post", "exports/", body={"format": "csv"})
    client.send_request("post", "reports/", body={"format": "xlsx"})
    sheet = SimpleUploadedFile("panel.csv", b"assessor,product,salt\n1,a,3\n1,b,4\n2,a,2\n2,b,5")
    client.send_request("post", "panels/", body={"file": sheet})


@pytest.mark.once
def test_schema_is_valid_and_generated_without_warnings(capsys):
    schema = SchemaGenerator().get_schema(public=True)
    validate_schema(schema)
    assert f"{STUDY_PATH}versions/" in schema["paths"]
    assert capsys.readouterr().err == ""


def test_valid_request_to_each_operation_succeeds_as_documented(trained_study_client, record_ids, openapi_schema):
    client = SchemaCheckingClient(trained_study_client, openapi_schema)
    record_ids = record_ids | {"images": trained_study_client.study.images.last().pk}
    exercise_reads(client, record_ids)
    exercise_records(client, record_ids)
    exercise_versions(client, record_ids)
    exercise_annotations(client, record_ids)
    exercise_files_and_jobs(client)
    assert client.schema_violations == []
    assert client.operations.keys() - client.exercised_operations == UNEXERCISED_OPERATIONS


def fuzz_operation(operation, path_parameters, send_case):
    """Call `send_case` with generated valid and invalid requests to `operation`."""
    example_count = 5 if operation.method == "get" else 12

    @settings(max_examples=example_count, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(operation.as_strategy() | operation.as_strategy(generation_mode=GenerationMode.NEGATIVE))
    def send_generated_case(case):
        for name in case.path_parameters or {}:
            case.path_parameters[name] = path_parameters[name]
        send_case(case)

    send_generated_case()


def test_generated_request_reaches_its_handler_without_server_error(trained_study_client, record_ids, openapi_schema):
    application = get_wsgi_application()
    headers = {"Authorization": f"Bearer {create_token(trained_study_client.owner, 'fuzz')}"}
    statuses_by_operation = defaultdict(set)
    failures = {}

    def send_case(case):
        status = case.call(app=application, headers=headers).status_code
        statuses_by_operation[case.operation.label].add(status)
        if status >= 500 or status in (401, 403):
            failures[case.operation.label] = (status, case.query, case.body)

    schema = schemathesis.openapi.from_dict(openapi_schema)
    operations = [result.ok() for result in schema.get_all_operations()]
    for operation in sorted(operations, key=lambda operation: operation.method == "delete"):
        kind = operation.path.removeprefix(STUDY_PATH).partition("/")[0]
        fuzz_operation(operation, {"study": trained_study_client.study.slug, "id": record_ids.get(kind)}, send_case)

    assert failures == {}
    assert len(statuses_by_operation) == len(operations)
    unreached_labels = [label for label, statuses in statuses_by_operation.items() if statuses == {404}]
    assert [label for label in unreached_labels if not label.startswith("DELETE")] == []
    successful_labels = [label for label, statuses in statuses_by_operation.items() if min(statuses) < 300]
    assert len(successful_labels) > len(operations) / 2
