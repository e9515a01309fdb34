from django.contrib import admin
from django.contrib.auth.models import Group
from django.urls import include, path
from rest_framework.routers import SimpleRouter
from rest_framework.schemas import get_schema_view
from rest_framework.serializers import ModelSerializer
from rest_framework.viewsets import ModelViewSet


class GroupSerializer(ModelSerializer):
    class Meta:
        model = Group
        fields = ["id", "name"]


class GroupViewSet(ModelViewSet):
    queryset = Group.objects.order_by("pk")
    serializer_class = GroupSerializer


api = SimpleRouter()
api.register("groups", GroupViewSet)

urlpatterns = [
    path("admin/", admin.site.urls),
    path("api/", include(api.urls)),
    path("openapi", get_schema_view(title="Team directory", version="1")),
]
