import numpy as np
import pytest

from agent.networks.calls import RepeatedCalls
from agent.networks.session import make_session
from utils.system.tensorflow_loader import tf, v1


@pytest.fixture
def session():
    with make_session(1) as session:
        yield session


def test_results_keep_their_places_and_ops_run_once_a_call(session):
    x, y = v1.placeholder(tf.float32, [None]), v1.placeholder(tf.int32, [])
    count = v1.get_variable("count", (), tf.int32, v1.zeros_initializer(), use_resource=True)
    add, doubled, total = count.assign_add(y, read_value=False), 2 * x, tf.reduce_sum(x)
    session.run(count.initializer)
    run = RepeatedCalls(session)

    found = run([doubled, add, total, doubled], {x: [1, 2], y: 3})
    np.testing.assert_equal(found, [[2, 4], None, 3, [2, 4]])
    assert run([add, total], {y: 4, x: [5]}) == [None, 5]
    assert run([add, total], {x: [6, 1], y: 10}) == [None, 7]  # The same, fed in another order.
    assert session.run(count) == 17


def test_any_array_is_fed_as_session_run_would_feed_it(session):
    x = v1.placeholder(tf.float32, [None, 3])
    product, run = x @ [[1.0], [10.0], [100.0]], RepeatedCalls(session)
    table = np.arange(18).reshape(3, 6)
    for fed in (table[:, ::2], table[::-1, :3].astype("f").T, table[:1, 3:] / 7):
        np.testing.assert_array_equal(run([product], {x: fed})[0], session.run(product, {x: fed}))
