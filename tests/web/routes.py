"""Every route with the roles that may read and write it, and concrete URLs for the routes."""

import re
from typing import NamedTuple

from django.urls import URLResolver, get_resolver

from webapp.measurements.kinds.base import list_kinds
from webapp.studies.listings import RECORD_LISTINGS

PUBLIC_ROUTES = {"reset-password", "health", "login", "setup", "invitation", "ballot", "ballot-answer"}
AUTHENTICATED_ROUTES = {
    "home",
    "new-study",
    "logout",
    "account",
    "accounts",
    "revoke-token",
    "schema",
    "api-docs",
    "api-studies-list",
}

OWNER = {"owner"}
TRAINERS = OWNER | {"expert"}
EDITORS = TRAINERS | {"leader"}
LEADERS = OWNER | {"leader"}
RANKERS = LEADERS | {"manager"}
VIEWERS = EDITORS | {"manager"}
MEMBERS = VIEWERS | {"assessor"}


class AccessRule(NamedTuple):
    readers: set[str]
    writers: set[str]


def build_rules(*groups):
    """Each group is (reader roles, writer roles, route names). Writer roles of None are the reader roles."""
    return {
        name: AccessRule(readers, readers if writers is None else writers)
        for readers, writers, names in groups
        for name in names.split()
    }


def expand_names(pattern, kinds=RECORD_LISTINGS):
    return " ".join(pattern.format(kind) for kind in kinds)


ACCESS_RULES = build_rules(
    (MEMBERS, None, "study"),
    (MEMBERS, OWNER, "api-studies-detail"),
    (OWNER, OWNER, "settings members set-roles revoke-invitation"),
    (VIEWERS, None, "history image thumbnail preview tile original jobs job job-progress"),
    (VIEWERS, None, "model version rankings images-lookup samples-lookup " + expand_names("{}")),
    (VIEWERS, EDITORS, "estimates job-cancel job-retry api-images-assign api-images-original"),
    (VIEWERS, EDITORS, expand_names("api-{0}-list api-{0}-detail") + " api-changes-list api-changes-undo"),
    (VIEWERS, EDITORS, "api-jobs-list api-jobs-detail api-jobs-cancel api-jobs-retry"),
    (VIEWERS, EDITORS, "api-imports-list api-imports-files api-imports-start api-estimates-list"),
    (VIEWERS, EDITORS, "api-sources-list api-sources-ranking"),
    (VIEWERS, TRAINERS, "models api-versions-list api-versions-detail api-versions-promote"),
    (EDITORS, EDITORS, "upload review-upload undo set-scale " + expand_names("{0}-bulk {0}-edit")),
    (EDITORS, EDITORS, expand_names("{}-new", list(RECORD_LISTINGS)[1:])),
    (
        TRAINERS,
        TRAINERS,
        "import-model set-order begin-classifying region-classifier begin-outlining editor next-review scorer presentation-image",
    ),
    (VIEWERS, None, "annotate export download-export api-exports-list api-exports-detail"),
    (VIEWERS, None, "raters round-record reference-image"),
    (VIEWERS, TRAINERS, "labels review api-labels-list api-labels-detail"),
    (VIEWERS, TRAINERS, expand_names("api-annotations-{}", ["list", "detail", "save", "submit", "reopen", "review"])),
    (VIEWERS, TRAINERS, expand_names("api-annotations-{}", ["history", "restore", "prepare", "suggest", "geometry"])),
    (VIEWERS, TRAINERS, "api-rounds-list api-rounds-pictures api-rounds-answer"),
    (VIEWERS, OWNER, "rounds references api-annotations-assign"),
    (VIEWERS, None, "panels panel-results panel-attribute panel-assessors by-one all-measures side-by-side"),
    (VIEWERS, None, "ranking-source ranking-products"),
    (VIEWERS, LEADERS, "panel assessor api-panels-list api-panels-analysis"),
    (
        LEADERS,
        LEADERS,
        expand_names(
            "panel-{}",
            ["new", "upload", "import", "edit", "action", "trays", "labels", "ballots", "links", "grid", "exclusions"],
        ),
    ),
    (
        VIEWERS,
        RANKERS,
        "ranking " + expand_names("api-rankings-{}", ["list", "detail", "result", "publish", "editions"]),
    ),
    (RANKERS, RANKERS, "ranking-new ranking-edit"),
    (OWNER, OWNER, "assign close-round"),
    (VIEWERS, None, "heat-map probe-image api-versions-estimate"),
    (
        VIEWERS,
        TRAINERS,
        "probe compare-features versions version-comparison model-card flags api-flags-list api-flags-clear",
    ),
    (VIEWERS, TRAINERS, expand_names("api-versions-{}", ["rollback", "repeat", "compare", "export", "onnx", "import"])),
    (VIEWERS, TRAINERS, "api-annotations-draft"),
    (
        VIEWERS,
        None,
        "overlay regions evenness tissue-preview quality control-chart drift study-summary report api-reports-list",
    ),
    (VIEWERS, EDITORS, "tissue api-findings-list api-findings-detail api-tallies-list api-verdicts-list"),
    (VIEWERS, RANKERS, "limits api-limits-list api-limits-detail"),
    (EDITORS, EDITORS, "run-models check check-result"),
    (OWNER, OWNER, "audit"),
)

for kind in list_kinds():
    name_prefix = "" if kind.is_default else f"{kind.name}-"
    AUTHENTICATED_ROUTES.add(f"api-{name_prefix}measure")
    ACCESS_RULES |= build_rules(
        (VIEWERS, None, f"{kind.results_url_name} {kind.noun}-preview"),
        (VIEWERS, EDITORS, f"{kind.name} api-{name_prefix}measurements-list"),
    )


def list_routes(patterns=None, prefix=""):
    """Yield the name and the path pattern of every route."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(pattern, URLResolver):
            yield from list_routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield pattern.name, f"/{prefix}{pattern.pattern}"


def list_study_routes():
    return [(name, route) for name, route in list_routes() if name in ACCESS_RULES]


def build_url(route, study, record_ids):
    """Fill the parameters of `route`. `record_ids` maps the path segment before a parameter to its value."""
    route = re.sub(r"<(str:)?study>", study.slug, route).replace("<int:number>", "1").replace("<slug:tile>", "0-0-0")
    route = re.sub("<(uidb64|token)>", "x", route)
    return re.sub(r"([\w-]+)/<\w+:\w+>", lambda match: f"{match[1]}/{record_ids.get(match[1], 0)}", route)
