"""Classes for Bazel's Protocol Buffers messages, whose schemas are published only in its source."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto
_SCALARS = {"bool": _Field.TYPE_BOOL, "int": _Field.TYPE_INT64, "str": _Field.TYPE_STRING}
_SCALARS |= {"bytes": _Field.TYPE_BYTES}


def message(name: str, schema: Mapping[str, Mapping[str, tuple[int, str]]]) -> Any:
    """Return the class of one message.

    Args:
        name: The message.
        schema: For each message, the number and type of the fields that are read. A type is
            `bool`, `bytes`, `int`, `str` or a message, and ends in `*` if the field is repeated.
    """
    file = descriptor_pb2.FileDescriptorProto(name=name)
    for message_name, fields in schema.items():
        declared = file.message_type.add(name=message_name)
        for field_name, (number, written) in fields.items():
            kind = written.removesuffix("*")
            declared.field.add(
                name=field_name,
                number=number,
                label=_Field.LABEL_OPTIONAL if kind == written else _Field.LABEL_REPEATED,
                type=_SCALARS.get(kind, _Field.TYPE_MESSAGE),
                type_name=None if kind in _SCALARS else kind,
            )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
