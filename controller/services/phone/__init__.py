"""The phone: notifications with buttons, through an ntfy server."""
