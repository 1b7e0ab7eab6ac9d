import pyarrow as pa
import pytest

from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.page import Column, Fault, Reason

PRICED = pa.struct({"price": pa.decimal128(9, 2)})


@pytest.mark.parametrize(
    ("came_as", "came", "texts"),
    [
        (CameAs.TEXT, ['{"price": 1.5}', '{"price": "2', ' {"price": 3.50}', None], ["1.5", None, "3.50", None]),
        (CameAs.JSON, ['"{\\"price\\": 1.5}"', '"{"', '{"price": 3.50}', "{}"], ["1.5", None, "3.50", None]),
    ],
)
def test_a_field_of_a_declared_struct_keeps_the_text_that_it_came_as(came_as, came, texts):
    column = Column(pa.array(came), pa.array(came), came_as).converted(PRICED, Fault(Reason.CONTRACT, "", ""))
    assert column.below(("price",)).text().to_pylist() == texts
