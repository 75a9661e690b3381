"""`make docs`. Read the diff before committing it."""

from tests.docs.examples import PAGES, rerun
from tests.docs.generated import GENERATED
from tests.support import ROOT

if __name__ == "__main__":
    for page in PAGES:
        page.write_text(rerun(page))
    for name, make in GENERATED.items():
        (ROOT / name).write_text(make())
