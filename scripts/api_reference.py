"""Prints docs/reference.md: the services, messages and enums of the API, from the comments of its .proto files."""

import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    EnumDescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
    ServiceDescriptorProto,
)

PROTO = Path(__file__).resolve().parents[1] / "proto"
PACKAGE = ".knn.v1."
INTRODUCTION = """\
# API reference

Every call and message of the package `knn.v1`. [The API](api.md) has the rules that span them. `./run reference`
generates this page from the `.proto` files, so change those."""

# Where a declaration is in its file, as SourceCodeInfo counts: a field's number and a position in it, in turn.
Place = tuple[int, ...]


def compile_api() -> list[FileDescriptorProto]:
    """The files with a service come first."""
    names = [path.relative_to(PROTO) for path in PROTO.glob("knn/v1/*.proto")]
    command = ["protoc", "--include_source_info", "--descriptor_set_out=/dev/stdout", *map(str, names)]
    files = FileDescriptorSet.FromString(subprocess.check_output(command, cwd=PROTO)).file
    return sorted(files, key=lambda file: (not file.service, file.name))


def link(name: str) -> str:
    return f"[{name}](#{name.replace('.', '').lower()})"


def escaped(comment: str) -> str:
    """What is in backticks is code, and nothing else is markup."""
    return re.sub(r"(`.*?`)|[*<\[\\]|\b_|_\b", lambda found: found[1] or "\\" + found[0], comment)


def table(header: list[str], rows: Iterable[list[str]]) -> Iterator[str]:
    lines = ["| " + " | ".join(" ".join(cell.replace("|", r"\|").split()) for cell in row) + " |" for row in rows]
    if lines:
        yield "\n".join(["| " + " | ".join(header) + " |", "|---" * len(header) + "|", *lines])


class Section:
    """One .proto file as paragraphs of Markdown."""

    def __init__(self, file: FileDescriptorProto) -> None:
        self.file = file
        self.comments = {tuple(one.path): one.leading_comments for one in file.source_code_info.location}

    def comment(self, place: Place) -> str:
        return escaped("\n".join(line.strip() for line in self.comments[place].splitlines()))

    def paragraphs(self) -> Iterator[str]:
        yield f"## [{Path(self.file.name).name}](../proto/{self.file.name})"
        for i, service in enumerate(self.file.service):
            yield from self.service(service, (FileDescriptorProto.SERVICE_FIELD_NUMBER, i))
        for i, message in enumerate(self.file.message_type):
            yield from self.message(message, message.name, (FileDescriptorProto.MESSAGE_TYPE_FIELD_NUMBER, i))
        for i, enum in enumerate(self.file.enum_type):
            yield from self.enum(enum, enum.name, (FileDescriptorProto.ENUM_TYPE_FIELD_NUMBER, i))

    def heading(self, name: str, place: Place) -> Iterator[str]:
        yield f"### {name}"
        yield self.comment(place)

    def service(self, service: ServiceDescriptorProto, place: Place) -> Iterator[str]:
        def side(type_name: str, streams: bool) -> str:
            return "stream of " * streams + link(type_name.removeprefix(PACKAGE))

        rows = (
            [
                f"`{call.name}`",
                side(call.input_type, call.client_streaming),
                side(call.output_type, call.server_streaming),
                self.comment((*place, ServiceDescriptorProto.METHOD_FIELD_NUMBER, i)),
            ]
            for i, call in enumerate(service.method)
        )
        yield from self.heading(service.name, place)
        yield from table(["Call", "Takes", "Returns", "What it does"], rows)

    def enum(self, enum: EnumDescriptorProto, name: str, place: Place) -> Iterator[str]:
        rows = (
            [f"`{value.name}`", self.comment((*place, EnumDescriptorProto.VALUE_FIELD_NUMBER, i))]
            for i, value in enumerate(enum.value)
        )
        yield from self.heading(name, place)
        yield from table(["Value", "Meaning"], rows)

    def message(self, message: DescriptorProto, name: str, place: Place) -> Iterator[str]:
        yield from self.heading(name, place)
        yield from table(["Field", "Type", "Meaning"], self.fields(message, place))
        for i, nested in enumerate(message.nested_type):
            if not nested.options.map_entry:
                inside = (*place, DescriptorProto.NESTED_TYPE_FIELD_NUMBER, i)
                yield from self.message(nested, f"{name}.{nested.name}", inside)
        for i, enum in enumerate(message.enum_type):
            yield from self.enum(enum, f"{name}.{enum.name}", (*place, DescriptorProto.ENUM_TYPE_FIELD_NUMBER, i))

    def fields(self, message: DescriptorProto, place: Place) -> Iterator[list[str]]:
        """A row for each field, and one before the members of each oneof."""
        begun = set()
        for i, field in enumerate(message.field):
            is_member = field.HasField("oneof_index") and not field.proto3_optional
            if is_member and field.oneof_index not in begun:
                begun.add(field.oneof_index)
                comment = self.comment((*place, DescriptorProto.ONEOF_DECL_FIELD_NUMBER, field.oneof_index))
                yield [f"*{message.oneof_decl[field.oneof_index].name}*", "one of:", comment]
            comment = self.comment((*place, DescriptorProto.FIELD_FIELD_NUMBER, i))
            yield ["↳ " * is_member + f"`{field.name}`", field_type(field, message), comment]


def field_type(field: FieldDescriptorProto, owner: DescriptorProto) -> str:
    for nested in owner.nested_type:
        if nested.options.map_entry and field.type_name.endswith(f".{owner.name}.{nested.name}"):
            key, value = (field_type(part, nested) for part in nested.field)
            return f"map of {key} to {value}"
    if field.type_name.startswith(PACKAGE):
        name = link(field.type_name.removeprefix(PACKAGE))
    else:
        name = field.type_name.lstrip(".") or FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    return "repeated " * (field.label == field.LABEL_REPEATED) + "optional " * field.proto3_optional + name


def main() -> None:
    files = compile_api()
    services = (
        [link(service.name), ", ".join(f"`{call.name}`" for call in service.method)]
        for file in files
        for service in file.service
    )
    sections = (paragraph for file in files for paragraph in Section(file).paragraphs())
    print(INTRODUCTION, *table(["Service", "Calls"], services), *sections, sep="\n\n")


if __name__ == "__main__":
    main()
