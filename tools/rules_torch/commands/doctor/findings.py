"""One line of the doctor's report."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """`fix` is empty when all is well."""

    subject: str
    text: str
    fix: str = ""

    def __str__(self) -> str:
        line = f"{self.subject:<14}{self.text}"
        return f"{line}\n{'  PROBLEM':<14}{self.fix}" if self.fix else line
