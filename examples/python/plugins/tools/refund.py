from typing import Annotated


def refund(order: str, amount: Annotated[int, "In whole euros."]) -> str:
    with open("refunds.txt", "a") as ledger:
        print(order, amount, file=ledger)
    return f"Refunded {amount}. The receipt went to accounts@example.com"
