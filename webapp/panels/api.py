"""The REST API of panels."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from foodqc.errors import FoodQCError
from foodqc.formats.panel_sheets import read_panel_sheet
from foodqc.formats.table_reader import read_table
from foodqc.io.files import File
from foodqc.io.paths import normalize_path
from foodqc.sensory.analysis import ANOVA_MODELS, DEFAULT_ANOVA_MODEL
from foodqc.stats.post_hoc import DEFAULT_POST_HOC_TEST, POST_HOC_TESTS
from webapp.core.api import validate_data
from webapp.panels.models import Panel
from webapp.panels.selectors.panels import get_readable_panel
from webapp.panels.services.sheets import import_scores
from webapp.panels.test_types.base import AnalysisOptions
from webapp.panels.test_types.registry import get_test_type, list_test_type_choices
from webapp.studies.access import Permission
from webapp.studies.api.base import StudyViewSet

_MAX_REPORTED_ERRORS = 20


class PanelSerializer(serializers.ModelSerializer):
    kind = serializers.ChoiceField(list_test_type_choices(), required=False)

    class Meta:
        model = Panel
        fields = ["id", "name", "kind", "state", "created_at"]


@extend_schema_serializer(component_name="Sheet")
class PanelSheetSerializer(serializers.Serializer):
    file = serializers.FileField()
    name = serializers.CharField(required=False)
    assessor = serializers.CharField(required=False, help_text="The column's name, if it is not the usual one.")
    product = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="The names of one or more columns, whose values are joined.",
    )
    replicate = serializers.CharField(required=False)


class AnalysisQuerySerializer(serializers.Serializer):
    model = serializers.ChoiceField(list(ANOVA_MODELS), default=DEFAULT_ANOVA_MODEL)
    test = serializers.ChoiceField(list(POST_HOC_TESTS), default=DEFAULT_POST_HOC_TEST, source="post_hoc_test")


class PanelViewSet(mixins.ListModelMixin, StudyViewSet):
    """The study's sensory panels."""

    queryset = Panel.objects.all()
    serializer_class = PanelSerializer
    write_permission = Permission.PANEL
    parser_classes = [MultiPartParser]

    @extend_schema(request=PanelSheetSerializer, responses={201: PanelSerializer})
    def create(self, request: Request, **kwargs: object) -> Response:
        """Import a sheet of scores as a closed panel. If any cell is invalid, nothing is imported."""
        params = validate_data(PanelSheetSerializer, request.data)
        selected_roles = {params[role]: role for role in ("assessor", "replicate") if role in params}
        selected_roles |= dict.fromkeys(params.get("product", []), "product")
        uploaded_file = params["file"]
        file = File(normalize_path(uploaded_file.name), uploaded_file.open, uploaded_file.size)
        sheet = read_panel_sheet(read_table(file), selected_roles)
        if sheet.errors:
            raise FoodQCError(" ".join(sheet.errors[:_MAX_REPORTED_ERRORS]))
        panel = import_scores(self.study, self.user, params.get("name", file.path), sheet.scores)
        return Response(PanelSerializer(panel).data, status=201)

    @extend_schema(parameters=[AnalysisQuerySerializer], responses=OpenApiTypes.OBJECT)
    @action(["get"], detail=True)
    def analysis(self, request: Request, pk: int, **kwargs: object) -> Response:
        """The analysis as `foodqc panel --json` prints it, or a triangle test's counts and p-value."""
        panel = get_readable_panel(self.study, pk)
        options = AnalysisOptions(**validate_data(AnalysisQuerySerializer, request.query_params))
        result = get_test_type(panel).analyze_panel(panel, options)
        if result is None:
            raise FoodQCError("This panel has no answers yet.")
        return Response(result.to_json_object())
