"""The work that remains after Earmark was upgraded."""

from dataclasses import dataclass

from ser.workflows.library.reencoding import count_reencoded_clips
from ser.workflows.models.versions import VersionSummary, get_active_version


@dataclass(frozen=True)
class UpgradeStatus:
    encoded_count: int
    clip_count: int
    version: VersionSummary

    @property
    def due(self) -> bool:
        return self.encoded_count < self.clip_count or bool(self.version.refittable)

    @property
    def notice(self) -> str:
        """The message for the admin, which is empty once the upgrade is complete."""
        messages = []
        if self.encoded_count < self.clip_count:
            messages.append(
                f"Earmark was upgraded, and is encoding the stored clips again: "
                f"{self.encoded_count:,} of {self.clip_count:,}."
            )
        if self.version.warning:
            messages.append(self.version.warning)
        return " ".join(messages)


def get_upgrade_status() -> UpgradeStatus:
    return UpgradeStatus(*count_reencoded_clips(), get_active_version())
