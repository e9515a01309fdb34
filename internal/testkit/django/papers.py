from django.apps import AppConfig


class Papers(AppConfig):
    """An application of one model, with a file, for the admin site."""

    name = "papers"

    def ready(self):
        from django.contrib import admin
        from django.db import models

        class Paper(models.Model):
            id = models.AutoField(primary_key=True)
            file = models.FileField()

        admin.site.register(Paper)
