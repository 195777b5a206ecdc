"""Access to every route for every kind of visitor. A new route fails here until `ACCESS_RULES` lists it."""

import pytest
from django.test import Client

from tests.factories import create_noise_png
from tests.web.routes import (
    ACCESS_RULES,
    AUTHENTICATED_ROUTES,
    MEMBERS,
    PUBLIC_ROUTES,
    build_url,
    list_routes,
    list_study_routes,
)

PERMITTED_STATUSES = (200, 302, 400, 405)
"""Statuses of a GET request that passed the access check. Some routes need a query, or accept only POST."""


def test_access_rules_cover_every_route():
    assert {name for name, _ in list_routes()} == PUBLIC_ROUTES | AUTHENTICATED_ROUTES | set(ACCESS_RULES)


@pytest.mark.once
def test_private_route_without_sign_in_requires_authentication(trained_study_client, record_ids):
    for name, route in list_routes():
        if name in PUBLIC_ROUTES:
            continue
        for method in ("get", "post"):
            response = getattr(Client(), method)(build_url(route, trained_study_client.study, record_ids))
            assert response.status_code == 401 or response["Location"].startswith("/login/"), name


def test_route_for_owner_of_another_study_is_not_found(trained_study_client, record_ids, create_study_client):
    outsider = create_study_client("Other")
    for name, route in list_study_routes():
        urls = [build_url(route, trained_study_client.study, record_ids)]
        if "<int:pk>" in route:
            urls.append(build_url(route, outsider.study, record_ids))
        for url in urls:
            statuses = {
                getattr(outsider.client, method)(url).status_code for method in ("get", "post", "patch", "delete")
            }
            assert statuses <= {404, 405}, (name, statuses)


@pytest.mark.parametrize("role", sorted(MEMBERS))
@pytest.mark.once
def test_route_for_member_follows_its_access_rule(trained_study_client, record_ids, role):
    client = trained_study_client.get_client(role)
    for name, route in list_study_routes():
        rule = ACCESS_RULES[name]
        url = build_url(route, trained_study_client.study, record_ids)
        read_status = client.get(url).status_code
        if role not in rule.readers:
            assert read_status == 403, name
        elif "exports/<" in route and role != "owner":  # Only its creator can download an export.
            assert read_status == 404, name
        else:
            assert read_status in PERMITTED_STATUSES, name
        if role not in rule.writers:
            write_statuses = {getattr(client, method)(url).status_code for method in ("post", "patch", "put")}
            assert write_statuses - {405} == {403}, name


def test_api_body_with_record_of_another_study_is_rejected(record_ids, create_study_client):
    outsider = create_study_client("Other")

    def post_invalid_body(path, body):
        return outsider.call_api("post", path, body, expected_status=400)

    assert "product" in post_invalid_body("samples/", {"name": "s", "product": record_ids["products"]})
    assert "product" in post_invalid_body(
        "limits/", {"key": "attribute:1", "low": 1, "product": record_ids["products"]}
    )
    assert "image" in post_invalid_body("annotations/", {"image": record_ids["images"]})
    post_invalid_body("limits/", {"key": f"attribute:{record_ids['attributes']}", "low": 1})


def test_form_with_record_of_another_study_is_rejected(record_ids, create_study_client):
    outsider = create_study_client("Other")
    response = outsider.post_form("scores-new", image=record_ids["images"], attribute=record_ids["attributes"], value=1)
    assert "valid choice" in response.text


@pytest.mark.parametrize(("route_name", "field_name"), [("assign", "experts"), ("rounds", "raters")])
def test_form_with_overflowing_id_is_rejected(study_client, route_name, field_name):
    study_client.study.attributes.create(name="salt", minimum=0, maximum=9)
    assert "valid choice" in study_client.post_form(route_name, **{field_name: 10**25}).text


def test_bulk_action_ignores_records_of_another_study(trained_study_client, record_ids, create_study_client):
    outsider = create_study_client("Other")
    assignment = {"images": [record_ids["images"]], "product": "x"}
    assert outsider.call_api("post", "images/assign/", assignment) == {"changes": 0}
    outsider.post_form("images-bulk", action="delete", id=record_ids["images"])
    assert trained_study_client.study.images.filter(pk=record_ids["images"]).exists()


def test_import_ignores_model_version_of_another_study(trained_study_client, create_study_client):
    outsider = create_study_client("Other")
    outsider.import_files({"a.png": create_noise_png(0)}, estimate_with=trained_study_client.version.pk)
    assert not outsider.study.jobs.filter(kind="predict").exists()


def test_route_of_empty_study_responds(study_client):
    for name, route in list_study_routes():
        if route.count("<") == 1:
            response = study_client.client.get(build_url(route, study_client.study, {}))
            assert response.status_code in PERMITTED_STATUSES, name
