from logparse.analysis.growth import estimate
from logparse.analysis.predict import predict
from logparse.cli.common import Invocation, disk_size_option, inspecting
from logparse.render import predict as view


@inspecting("predict")
@disk_size_option
def command(run: Invocation, disk_size: int | None) -> None:
    """Which segment goes next, when and why?"""
    inspection = run.inspect()
    forecast = predict(inspection)
    estimates = estimate(inspection, forecast, disk_size)
    lines_taken = len(run.warnings(inspection, forecast.findings).lines)
    run.answer(
        inspection,
        body=lambda: view.body(forecast, estimates),
        rows=lambda: map(view.deletion_row, forecast.deletions),
        draw=lambda screen: view.draw(screen, inspection, forecast, estimates, None, lines_taken),
        findings=forecast.findings,
    )
