from django.contrib.auth.models import User
from django.core.management import call_command
from rest_framework.authtoken.models import Token


def run(name, password):
    """Makes the database and its administrator, and prints that user's token."""
    call_command("migrate", verbosity=0)
    print(Token.objects.create(user=User.objects.create_superuser(name, password=password)))
