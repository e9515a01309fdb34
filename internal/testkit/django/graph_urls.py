from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from graph import schema
from graphene_django.views import GraphQLView

urlpatterns = [path("graphql", csrf_exempt(GraphQLView.as_view(schema=schema)))]
