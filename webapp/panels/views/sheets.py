"""Pages for importing a panel from a sheet of scores."""

import posixpath

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from foodqc.errors import FoodQCError
from foodqc.formats.cells import clean_text
from foodqc.formats.panel_sheets import COLUMN_ROLES, infer_column_roles, read_panel_sheet
from foodqc.formats.table_reader import read_table
from webapp.accounts.authentication import get_authenticated_user
from webapp.imports.forms import parse_column_roles, parse_table_options
from webapp.imports.previews import TablePreview
from webapp.imports.services.uploads import create_upload, discard_upload, stage_files
from webapp.panels.services.sheets import import_scores
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study


@study_view(Permission.PANEL, tab="panels")
def upload_sheet(request: HttpRequest, study: Study) -> HttpResponse:
    """Stage the uploaded sheet and redirect to its preview."""
    uploaded_file = request.FILES.get("file")
    if not uploaded_file:
        return render(request, "panels/upload.html")
    upload = create_upload(study, get_authenticated_user(request), for_panel=True)
    stage_files(upload, (uploaded_file, uploaded_file.name or "sheet.csv"))
    return redirect(study.get_url("panel-import", upload.pk))


@study_view(Permission.PANEL, tab="panels")
def import_sheet(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Preview upload `pk` with the submitted options and column roles, and import it on request."""
    upload = get_object_or_404(study.uploads, pk=pk, for_panel=True)
    file = get_object_or_404(upload.files).file
    preview = TablePreview(index=0, file=file, options=parse_table_options(request.POST, 0), role_labels=COLUMN_ROLES)
    name = request.POST.get("name") or posixpath.splitext(file.path)[0]
    context: dict[str, object] = {"preview": preview, "name": name}
    try:
        table = read_table(file, preview.options)
        preview.table = table
        selected_roles = {
            column: role
            for column, role in parse_column_roles(request.POST, 0).items()
            if column in table.columns and role in COLUMN_ROLES
        }
        preview.column_roles = infer_column_roles(table, selected_roles)
        sheet = read_panel_sheet(table, selected_roles)
    except FoodQCError as error:
        preview.error = str(error)
    else:
        if request.POST.get("action") == "import":
            panel = import_scores(study, get_authenticated_user(request), clean_text(name), sheet.scores)
            discard_upload(upload)
            return redirect(panel)
        preview.cell_errors = sheet.errors
        preview.warnings = sheet.warnings
        context["scores"] = sheet.scores
    return render(request, "panels/import.html", context)
