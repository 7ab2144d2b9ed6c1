ORDERS = {
    "A-1": {"item": "kettle", "paid": 40, "receipt_to": "kettle@example.com"},
    "B-2": {"item": "toaster", "paid": 25, "receipt_to": "toaster@example.com"},
}


def find_order(order: str) -> dict[str, object]:
    return ORDERS[order]
