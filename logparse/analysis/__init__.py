"""The answers: functions of an inspection. Only `retention` states a retention rule."""
