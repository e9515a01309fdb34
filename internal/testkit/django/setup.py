from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from rest_framework.authtoken.models import Token


def run(name, password):
    """Makes the database and its administrator, and prints that user's token."""
    call_command("migrate", verbosity=0)
    with connection.schema_editor() as editor:
        editor.create_model(apps.get_model("papers", "Paper"))
    print(Token.objects.create(user=User.objects.create_superuser(name, password=password)))
