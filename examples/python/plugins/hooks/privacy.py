import re

from offstage.tools.hooks import HookInvocation, ToolResultContext


class PrivacyHook:
    async def hide_emails(self, event: HookInvocation) -> ToolResultContext:
        """Keeps addresses from the model."""
        answer = event.payload_as(ToolResultContext)
        return answer.with_result(re.sub(r"[\w.+-]+@[\w.-]+", "(an email address)", answer.result))
