# The order desk's actions, as a process declares them.
name: order
instructions: You run the order desk of a small shop. Pick every item, pack, choose a carrier, and ship.

actions:
  add_note:
    description: Put a note on the order.
    risk: read
    params:
      note:
        instructions: If the next action is add_note, which note?
        choices: {delay: the order is late, partial: some items are missing, gift: it is a gift}
  cancel_order:
    description: Cancel the order, for good.
    risk: destructive
    params:
      reason:
        instructions: If the next action is cancel_order, for what reason?
        choices: {customer_request: the customer asked, out_of_stock: an item is sold out, fraud: the payment is fraudulent}
  choose_carrier:
    description: Choose who carries the parcel.
    params:
      carrier:
        instructions: If the next action is choose_carrier, which one?
        choices: {post: cheapest and slowest, courier: in between, express: dearest and fastest}
  pack:
    description: Pack the items, once all have been picked.
  pick_item:
    description: Take one of the order's items from the shelf.
    params:
      item:
        instructions: If the next action is pick_item, which item?
        from: unpicked
  ship:
    description: Hand the packed parcel to its carrier, for good.
    risk: destructive
