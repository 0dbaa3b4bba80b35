"""Keeps a class's workings out of the API pages."""

import griffe


class HideWorkings(griffe.Extension):
    """Drops what has no docstring, unless it is a constructor or a declared field."""

    def on_class_members(self, *, cls: griffe.Class, **_) -> None:
        init = cls.members.get("__init__")
        in_init = range(init.lineno, init.endlineno + 1) if init else ()
        for name, member in list(cls.members.items()):
            if member is init or member.is_alias or member.docstring:
                continue
            if member.is_function or "property" in member.labels or member.lineno in in_init:
                del cls.members[name]
