"""Content security policy, blinding, untrusted input, and the integrity of stored files."""

import json

import pytest
from django.core.files.storage import default_storage
from PIL import Image

from tests.factories import create_noise_png, create_zip, encode_image
from webapp.backups.stored_files import audit_stored_files
from webapp.core.storage import write_file
from webapp.scoring.services.rounds import open_round


def test_content_security_policy_forbids_inline_and_external_scripts(study_client):
    policy = study_client.get_page("study")["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "script-src" not in policy
    assert "unsafe-eval" not in policy


def test_blind_scoring_responses_omit_image_name_and_metadata(create_study_client):
    study_client = create_study_client(template="marbling")
    image = Image.new("RGB", (60, 40), "red")
    exif = image.getexif()
    exif[270] = "Secret brand"  # The ImageDescription tag.
    files = {"Secret brand/lot.jpg": encode_image(image, "JPEG", exif=exif)}
    study_client.import_files(files, naming="{product}/{sample}")
    study = study_client.study
    scoring_round = open_round(study, study_client.owner, study.attributes.get(), [study_client.users["expert"]])
    for url_name, args in (("presentation-image", [1]), ("scorer", []), ("api-rounds-pictures", [])):
        response = study_client.get_page(url_name, scoring_round.pk, *args, role="expert")
        assert b"secret" not in response.serialize().lower(), url_name


def test_import_with_paths_outside_upload_accesses_no_server_file(study_client, tmp_path):
    server_file = tmp_path / "secret.png"
    server_file.write_bytes(create_noise_png(5))
    traversal_path = "../" * 12 + str(server_file).lstrip("/")
    files = {
        "t.csv": f"image,mask,x\n{server_file},,1\n{traversal_path},,2\na.png,{server_file},3",
        "s.json": json.dumps({"imagePath": str(server_file), "shapes": []}),
        "a.zip": create_zip({f"{traversal_path}.new.png": create_noise_png(1)}),
        "a.png": create_noise_png(2),
    }
    assert len(study_client.import_files(files)["problems"]) == 4
    assert study_client.study.images.count() == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["files", "secret.png"]


@pytest.mark.parametrize(
    "body",
    ['{"name": "a\\u0000"}', '{"name": "\\ud800"}', "[" * 100_000, '{"name": 1e999}', "[]"],
    ids=["nul", "surrogate", "deep_nesting", "infinity", "not_an_object"],
)
def test_api_with_unstorable_json_responds_400(study_client, body):
    study_client.call_api("post", "products/", body, expected_status=400)


@pytest.fixture
def original_files(study_client):
    """Three imported files. In storage, `a.png` has since been overwritten and `b.png` deleted."""
    files = {"a.png": create_noise_png(0), "b.png": create_noise_png(1), "c.png": create_noise_png(2)}
    study_client.import_files(files)
    images = study_client.study.images
    write_file(images.get(path="a.png").original_storage_name, create_noise_png(3))
    default_storage.delete(images.get(path="b.png").original_storage_name)
    return files


def ignore_progress(fraction, message):
    pass


def test_measurement_of_changed_or_missing_original_names_the_image(study_client, original_files):
    errors = study_client.run_job_to_completion(study_client.call_api("post", "measurements/", {}))["problems"]
    assert len(errors) == 2
    assert "a.png has been changed" in errors[0]
    assert "b.png is missing" in errors[1]


def test_storage_audit_reports_changed_and_missing_originals(original_files):
    _, errors = audit_stored_files(ignore_progress)
    assert len(errors) == 2


def test_import_of_same_files_repairs_changed_and_missing_originals(study_client, original_files):
    assert len(study_client.import_files(original_files)["notes"]) == 2
    assert audit_stored_files(ignore_progress) == (3, [])
