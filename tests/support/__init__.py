"""What the tests share: an encoder, a log dir builder, Hypothesis strategies and a way to run the command."""
