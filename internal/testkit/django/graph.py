import graphene
from django.contrib import auth
from django.contrib.auth.models import Group, User
from graphene import relay
from graphene_django import DjangoConnectionField, DjangoObjectType


class GroupNode(DjangoObjectType):
    class Meta:
        model = Group
        fields = ["name", "user_set"]
        interfaces = [relay.Node]


class UserNode(DjangoObjectType):
    class Meta:
        model = User
        fields = ["username", "groups"]
        interfaces = [relay.Node]


def user_of(info):
    if not info.context.user.is_authenticated:
        raise PermissionError("Sign in first")
    return info.context.user


class Query(graphene.ObjectType):
    me = graphene.Field(UserNode)
    groups = DjangoConnectionField(GroupNode)

    def resolve_me(root, info):
        return info.context.user if info.context.user.is_authenticated else None

    def resolve_groups(root, info, **paging):
        return user_of(info).groups.order_by("pk")


class CreateGroup(relay.ClientIDMutation):
    class Input:
        name = graphene.String(required=True)

    group = graphene.Field(GroupNode)

    def mutate_and_get_payload(root, info, name):
        return CreateGroup(group=user_of(info).groups.create(name=name))


class DeleteGroup(graphene.Mutation):
    class Arguments:
        name = graphene.String(required=True)

    ok = graphene.Boolean()

    def mutate(root, info, name):
        deleted, _ = user_of(info).groups.filter(name=name).delete()
        return DeleteGroup(ok=deleted > 0)


class Login(graphene.Mutation):
    class Arguments:
        username = graphene.String(required=True)
        password = graphene.String(required=True)

    user = graphene.Field(UserNode)

    def mutate(root, info, **given):
        user = auth.authenticate(**given)
        if user is None:
            raise PermissionError("Wrong name or password")
        auth.login(info.context, user)
        return Login(user=user)


class Mutation(graphene.ObjectType):
    create_group = CreateGroup.Field()
    delete_group = DeleteGroup.Field()
    login = Login.Field()


schema = graphene.Schema(query=Query, mutation=Mutation)
