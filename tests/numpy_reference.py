"""The networks, targets and losses again: slow, in float64, one example at a time, as the papers
write them. Only the notation of --layers is shared with the product."""

import numpy as np
import scipy.stats

from agent.networks.layer_list import parse_layers


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def huber(error, delta):
    return 0.5 * error**2 if not delta or abs(error) <= delta else delta * (abs(error) - delta / 2)


def convolve(image, kernel, stride, same):
    size = len(kernel)
    if same:
        totals = [max((-(-n // stride) - 1) * stride + size - n, 0) for n in image.shape[:2]]
        image = np.pad(image, [*((t // 2, t - t // 2) for t in totals), (0, 0)])
    tops, lefts = (range(0, n - size + 1, stride) for n in image.shape[:2])
    return np.array(
        [[np.tensordot(image[y : y + size, x : x + size], kernel, 3) for x in lefts] for y in tops]
    )


def outputs(weights, net, s, state, taus=None):
    """[actions, k] for one state."""

    def w(name):
        return weights[f"{net}/{name}"]

    def hidden(x, name, layer):
        if layer.kernel:
            x = convolve(x, w(f"{name}/kernel"), layer.stride, layer.padding == "same")
        else:
            x = x.ravel() @ w(f"{name}/kernel")
        x = x + w(f"{name}/bias")
        if s.layer_norm == "all" or (s.layer_norm == "dense" and not layer.kernel):
            x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
            x = x * w(f"{name}/norm_scale") + w(f"{name}/norm_offset")
        return np.tanh(x) if layer.activation == "tanh" else np.maximum(x, 0)

    def streams(features, k):
        name = f"dense{len(parse_layers(s.layers))}"
        x = hidden(features, name, parse_layers(s.layers)[-1])
        advantages = (x @ w("output/kernel") + w("output/bias")).reshape(-1, k)
        if not s.dueling:
            return advantages
        if s.split_streams:
            x = hidden(features, f"value_{name}", parse_layers(s.layers)[-1])
        return (
            x @ w("value_output/kernel") + w("value_output/bias") + advantages - advantages.mean(0)
        )

    x = state - weights.get("mean_state", 0)
    x = x / s.pixel_divisor if state.ndim == 3 else x
    if s.frame_differences:
        frames = np.split(x, s.frame_stack, axis=2)
        x = np.concatenate([*np.diff(frames, axis=0), frames[-1]], axis=2)
    for index, layer in enumerate(parse_layers(s.layers)[:-1], start=1):
        x = hidden(x, f"{'conv' if layer.kernel else 'dense'}{index}", layer)
    if s.pooled_filters:
        pooled = np.maximum(x @ w("pooled/kernel")[0, 0] + w("pooled/bias"), 0).max(axis=(0, 1))
        x = np.concatenate([0.3 * x.ravel(), pooled])
    if s.head != "iqn":
        return streams(
            x, {"scalar": 1, "hl_gauss": s.bins, "c51": s.atoms, "qr": s.quantiles}[s.head]
        )
    cosines = np.cos(np.pi * np.outer(taus, np.arange(1, 65)))
    embeddings = np.maximum(cosines @ w("tau_embedding/kernel") + w("tau_embedding/bias"), 0)
    return np.hstack([streams(x.ravel() * embedding, 1) for embedding in embeddings])


def bin_edges(s):
    return np.linspace(*np.arcsinh(np.array([-s.bin_limit, s.bin_limit]) / s.bin_knee), s.bins + 1)


def bin_values(s):
    """Centres, divided by E[exp(x)] for the blur and for the rounding to a centre."""
    edges = bin_edges(s)
    width = edges[1] - edges[0]
    rounding = scipy.stats.uniform(-width / 2, width).expect(np.exp)
    bias = scipy.stats.lognorm(0.75 * width).mean() * rounding
    return s.bin_knee * np.sinh((edges[1:] + edges[:-1]) / 2) / bias


def q_values(out, s):
    if s.head == "hl_gauss":
        return softmax(out) @ bin_values(s)
    return softmax(out) @ np.linspace(s.v_min, s.v_max, s.atoms) if s.head == "c51" else out.mean(1)


def project(atoms, probs, s):
    """Algorithm 1 of Bellemare et al., with the case of a whole-numbered b."""
    mass = np.zeros(s.atoms)
    for atom, p in zip(atoms, probs, strict=True):
        b = (np.clip(atom, s.v_min, s.v_max) - s.v_min) / (s.v_max - s.v_min) * (s.atoms - 1)
        low, up = int(np.floor(b)), int(np.ceil(b))
        mass[low] += p * (up - b) if low != up else p
        mass[up] += p * (b - low)
    return mass


def target(weights, s, example, taus):
    """A number for the scalar head, probabilities for C51, samples for the quantile heads."""
    reward, discount = example["rewards"], example["discounts"]
    if s.algorithm == "pqn":
        return np.array([reward])
    following = outputs(weights, "target", s, example["next_states"], taus["target"])
    q = q_values(following, s)
    if s.double:
        q = q_values(outputs(weights, "online", s, example["next_states"], taus["double"]), s)
    policy = np.eye(len(q))[example["next_actions"] if s.algorithm == "sarsa" else q.argmax()]
    if s.munchausen:
        tau = s.munchausen_temperature
        policy = softmax(q / tau)
        now = q_values(outputs(weights, "target", s, example["states"], taus["munchausen"]), s)
        log_policy = tau * np.log(softmax(now / tau))[example["actions"]]
        reward += s.munchausen_scale * np.clip(log_policy, s.munchausen_clip, 0)
        reward -= discount * tau * policy @ np.log(policy)
    if s.head == "c51":
        support = np.linspace(s.v_min, s.v_max, s.atoms)
        return project(reward + discount * support, policy @ softmax(following), s)
    if s.head == "hl_gauss":
        return np.array([reward + discount * policy @ q_values(following, s)])
    return reward + discount * (policy @ following)


def loss_and_priority(weights, s, example, goal, taus):
    out = outputs(weights, "online", s, example["states"], taus["online"])[example["actions"]]
    if s.head == "scalar":
        return huber(goal[0] - out[0], s.huber_delta), abs(goal[0] - out[0])
    if s.head == "hl_gauss":
        edges = bin_edges(s)
        centre = np.arcsinh(np.clip(goal[0], -s.bin_limit, s.bin_limit) / s.bin_knee)
        shares = np.diff(scipy.stats.norm.cdf(edges, centre, 0.75 * (edges[1] - edges[0])))
        return -shares / shares.sum() @ np.log(softmax(out)), abs(goal[0] - q_values(out, s))
    if s.head == "c51":
        return (-goal @ np.log(softmax(out)),) * 2
    levels = taus["online"] if s.head == "iqn" else (2 * np.arange(len(out)) + 1) / (2 * len(out))
    kappa, total = s.quantile_kappa, 0
    for level, quantile in zip(levels, out, strict=True):
        for error in goal - quantile:
            size = huber(error, kappa) / kappa if kappa else abs(error)
            total += abs(level - (error < 0)) * size / len(goal)
    return total, total


def optimizer_steps(s, start, gradients, rate):
    """The weights after one step for each gradient."""
    x, mean, square = start, 0, 1 if s.optimizer == "rmsprop" else 0
    for t, g in enumerate(gradients, start=1):
        b1, b2 = (s.rmsprop_decay,) * 2 if s.optimizer == "rmsprop" else (0.9, 0.999)
        mean, square = b1 * mean + (1 - b1) * g, b2 * square + (1 - b2) * g**2
        if s.optimizer == "rmsprop":
            x = x - rate * g / np.sqrt(square - mean**2 + s.optimizer_epsilon)
            continue
        step = mean / (1 - b1**t)
        adaptive = 1 / (np.sqrt(square / (1 - b2**t)) + s.optimizer_epsilon)
        if s.optimizer == "radam":
            limit = 2 / (1 - b2) - 1
            rho = limit - 2 * t * b2**t / (1 - b2**t)
            ratio = (rho - 4) * (rho - 2) * limit / ((limit - 4) * (limit - 2) * rho)
            adaptive = adaptive * np.sqrt(ratio) if rho >= 5 else 1
        x = x - rate * step * adaptive
    return x


def soap_steps(x, gradients, rate, epsilon, decay):
    """One-sided SOAP on a matrix, for its first 20 updates, then decoupled weight decay."""
    basis, covariance, mean, square = np.eye(len(x)), 0, np.zeros_like(x), np.zeros_like(x)
    for t, g in enumerate(gradients, start=1):
        mean = 0.9 * mean + 0.1 * g  # In the plain axes, as the paper keeps it.
        square = 0.99 * square + 0.01 * (basis.T @ g) ** 2
        adam = basis.T @ mean / (np.sqrt(square) + epsilon) * np.sqrt(1 - 0.99**t) / (1 - 0.9**t)
        x = (x - rate * t / 20 * basis @ adam) * (1 - rate * decay)
        covariance = 0.97 * covariance + g @ g.T
        if t % 4 == 0:
            moved = (covariance / np.trace(covariance) + 1e-6 * np.eye(len(x))) @ basis
            new = np.linalg.qr(moved[:, np.argsort(-np.diag(basis.T @ moved))])[0]
            basis, square = new, (new.T @ basis) ** 2 @ square
    return x
