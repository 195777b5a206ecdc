"""Pages for designing a panel."""

from collections.abc import Iterable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from foodqc.errors import FoodQCError
from webapp.accounts.authentication import get_authenticated_user
from webapp.panels.forms import BLANK_DESCRIPTOR_ROW_COUNT, DescriptorFormSet, PanelForm
from webapp.panels.models import Panel
from webapp.panels.services.design import save_descriptors, save_draft
from webapp.panels.services.lifecycle import open_panel
from webapp.panels.test_types.registry import get_test_type, list_test_types
from webapp.panels.views.context import build_panel_context
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study

_MAX_SUGGESTED_NAMES = 30


def _join_names(records: Iterable[object]) -> str:
    return "\n".join(map(str, records))


@study_view(Permission.PANEL, tab="panels")
def edit_design(request: HttpRequest, study: Study, pk: int | None = None) -> HttpResponse:
    """Create a draft, or change the products and assessors of draft `pk`."""
    if pk:
        panel = get_object_or_404(study.panels, pk=pk)
        product_names = _join_names(panel.products.all())
        assessor_names = _join_names(panel.assignments.all())
    else:
        panel = Panel(study=study)
        product_names = _join_names(study.products.all()[:_MAX_SUGGESTED_NAMES])
        assessor_names = _join_names(study.assessors.all()[:_MAX_SUGGESTED_NAMES])
    initial = {"product_names": product_names, "assessor_names": assessor_names}
    form = PanelForm(request.POST or None, instance=panel, initial=initial)
    if form.is_valid():
        user = get_authenticated_user(request)
        try:
            return redirect(
                save_draft(panel, user, form.cleaned_data["product_names"], form.cleaned_data["assessor_names"])
            )
        except FoodQCError as error:
            form.add_error(None, str(error))
    hints = [test_type.get_design_hint() for test_type in list_test_types()]
    return render(request, "panels/edit.html", {"form": form, "hints": [hint for hint in hints if hint]})


def edit_draft(request: HttpRequest, panel: Panel) -> HttpResponse:
    """Edit a draft's attributes, and open the panel on request. The caller has checked the user's permission."""
    test_type = get_test_type(panel)
    next_position = panel.descriptors.count() + 1
    initial = [{"position": next_position + offset} for offset in range(BLANK_DESCRIPTOR_ROW_COUNT)]
    formset = DescriptorFormSet(request.POST or None, instance=panel, initial=initial)
    if request.method == "POST" and (test_type.is_forced_choice or formset.is_valid()):
        if not test_type.is_forced_choice:
            changed_descriptors = formset.save(commit=False)
            save_descriptors(changed_descriptors, formset.deleted_objects)
        if "begin" in request.POST:
            open_panel(panel, get_authenticated_user(request))
        return redirect(panel)
    balance_period = test_type.get_balance_period(panel.products.count())
    order_count = panel.assignments.count() * panel.replicates
    context = build_panel_context(panel) | {
        "formset": formset,
        "balance_period": balance_period,
        "is_balanced": not balance_period or order_count % balance_period == 0,
    }
    return render(request, "panels/draft.html", context)
