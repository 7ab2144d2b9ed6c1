"""What the booking example says."""

import re

from stack import IMPROVISED

GREETING = "Thanks for calling Juniper. When would you like a table, and for how many?"
HOLDING = "I'm holding a table for 2 at 18:00."
DEPOSIT = "May I charge the $20 deposit to your card?"
SEE_YOU = "See you then!"
BOOKED = f"You're booked, and your reference is JUN. {SEE_YOU}"
GOODBYE = "No problem. Call us any time."
PUTTING_THROUGH = "Of course. I'm putting you through to the front desk."
FILLER = "One moment."
HOLD_LINE = "I'm still working on that."
STILL_THERE = "Are you still there?"
LAST_CHANCE = "I can't hear you, so I'll hang up in a moment."

WHOLE_BOOKING = f"{GREETING} {HOLDING} {DEPOSIT} {BOOKED}"
ONE_CHARGE = [(20, False)]


def fixed_lines(heard: str) -> str:
    """Leaves out the booking's number, and the lines that come or not with the machine's speed."""
    for line in (FILLER, HOLD_LINE, IMPROVISED):
        heard = heard.replace(line, "")
    return " ".join(re.sub(r"JUN-\d+", "JUN", heard).split())
