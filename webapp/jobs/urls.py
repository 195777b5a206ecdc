"""Routes for jobs."""

from webapp.jobs import api, views
from webapp.studies.routes import build_study_api_routes, study_path

urlpatterns = [
    study_path("jobs/", views.list_jobs, "jobs"),
    study_path("jobs/<int:pk>/", views.show_job, "job"),
    study_path("jobs/<int:pk>/progress/", views.show_job_progress, "job-progress"),
    study_path("jobs/<int:pk>/cancel/", views.cancel_job, "job-cancel"),
    study_path("jobs/<int:pk>/retry/", views.retry_job, "job-retry"),
    study_path("exports/<int:pk>/", views.download_job_file, "download-export"),
    *build_study_api_routes({"jobs": api.JobViewSet}),
]
