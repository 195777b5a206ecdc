"""The API representation of a job."""

from rest_framework import serializers

from webapp.jobs.models import Job


class JobSerializer(serializers.ModelSerializer):
    log: serializers.Field = serializers.StringRelatedField(many=True)

    class Meta:
        model = Job
        fields = [
            *("id", "kind", "title", "status", "progress", "message", "result", "error", "attempts"),
            *("created_at", "finished_at", "log"),
        ]
