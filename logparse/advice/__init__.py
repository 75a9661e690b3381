"""What an operator can be advised to do, what that rests on, and its shell command."""
