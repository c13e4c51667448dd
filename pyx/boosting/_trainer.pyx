"""One booster's rounds: sample the rows, grow a tree for each output, and score the result."""

from libc.math cimport copysign, fabs, isfinite, isinf

from ._elementary cimport logarithm
from ._learner cimport TreeArgs, TreeLearner
from ._nodes cimport arrays_of
from ._objective cimport IDENTITY, NEWTON
from ._sampling cimport (
    BAYESIAN,
    GOSS,
    UNIFORM,
    read_sampling,
    sample_by_gradient,
    sample_columns,
    uniform_bound,
    weigh_at_random,
)
from ._shard cimport Shard
from ._sums cimport value_of_sum
from ._support cimport keyed_bits
from ._thread_tuner cimport new_tuner, seconds_now, threads_after
from ._worker_pool cimport checkpoint, run_raising_task, run_subtasks

cdef enum Stream:
    # Uses of the seed. ``ensemble_core._gbdt.config.Stream`` has the others.
    ROWS = 3
    THRESHOLD = 4
    COLUMNS = 5
    TREES = 6

cdef double SAFE_STEP = 3  # in raw units


cdef void bound_steps(Vector[double]* values, double rate) noexcept nogil:
    """Under a link, a Newton step s can overshoot by any amount: the minimiser is near ln(1 + s).

    Cut each large step that, times the learning rate, would pass beyond that.
    """
    cdef size_t i
    cdef double size, bound
    for i in range(values.size()):
        size = fabs(values[0][i])
        if size * rate > SAFE_STEP:
            bound = max(SAFE_STEP, logarithm(1 + size)) / rate
            values[0][i] = copysign(min(size, bound), values[0][i])


cdef inline uint64_t seed_of(Trainer trainer, Stream stream, int64_t round_) noexcept nogil:
    return keyed_bits(keyed_bits(trainer.seed, stream), round_)


cdef bint update_huber_deltas(Trainer trainer) noexcept nogil:
    """Tell whether they follow the residuals."""
    if trainer.leaf_refit is None or trainer.leaf_refit.huber_alpha == 0:
        return False
    trainer.leaf_refit.update_huber_deltas()
    return True


cdef int refuse_overflow(int64_t n_rounds) except -1 with gil:
    raise ValueError(
        f"The loss or its gradient overflowed after {n_rounds} rounds. Scale down the targets or "
        "the weights, or lower learning_rate."
    )


cdef int start_task(void* trainer) except -1 nogil:
    update_huber_deltas(<Trainer>trainer)
    (<Trainer>trainer).differentiate()
    return (<Trainer>trainer).check_overflow()


cdef int measure_task(void* trainer) except -1 nogil:
    (<Trainer>trainer).values.clear()
    return (<Trainer>trainer).measure(&(<Trainer>trainer).values)


cdef void tree_task(void* trainer, int64_t output, int worker) noexcept nogil:
    """Views of rows in this process never raise."""
    (<Trainer>trainer).add_tree(output, &(<Trainer>trainer).seats[worker])


cdef class Trainer:
    """Boosts the rows of ``training``, whose raw predictions already hold ``n_rounds`` rounds.

    It has one learner on those rows, or several on views of them, which share out the outputs.
    """

    def __init__(
        self, Objective objective, Shards training, list learners, config,
        int64_t features_per_tree, int64_t n_rounds,
    ):
        cdef TreeLearner learner
        self.objective, self.training, self.keep_alive = objective, training, [*learners]
        self.seats.resize_or_raise(len(learners))
        for i, learner in enumerate(learners):
            self.seats[i].learner, self.n_features = <void*>learner, learner.n_features
            self.has_views = learner.training is not training
        if isinstance(training, Shard) and not self.has_views:
            self.tuner = new_tuner((<Shard>training).n_threads)
        self.sampling = read_sampling(config.sampling)
        if objective.leaves != NEWTON or self.sampling.method != UNIFORM:
            if not isinstance(self.training, Shard):
                raise ValueError("This loss or sampling needs all the rows in one process.")
        if objective.leaves != NEWTON:
            self.leaf_refit = LeafRefit(self.training, config)
        self.learning_rate, self.rate_growth = config.learning_rate, config.rate_growth
        self.seed, self.n_rounds = config.seed, n_rounds
        self.features, self.features_per_tree = config.features, features_per_tree
        self.zeroes_stumps = config.zeroes_stumps
        self.differentiate_now()

    def differentiate_now(self):
        """Find the gradients again, since the raw predictions or a user's function have changed."""
        with nogil:
            run_raising_task(start_task, <void*>self)

    @property
    def has_gradient(self):
        """Whether any row's g is not 0."""
        return any([value_of_sum(&self.sums[k].g) > 0 for k in range(self.objective.n_outputs)])

    def add_eval_set(self, Shards rows not None):
        """Add each tree to these rows too."""
        self.keep(rows, &self.eval_sets)
        for i in range(self.seats.size()):
            self.keep(rows.view(1) if self.has_views else rows, &self.seats[i].eval_sets)

    cdef double rate_of(self, int64_t round_) noexcept nogil:
        return self.learning_rate * (1 + round_ * self.rate_growth)

    cdef keep(self, item, Vector[void*]* items):
        self.keep_alive.append(item)
        items.resize_or_raise(items.size() + 1)
        items[0][items.size() - 1] = NULL if item is None else <void*>item

    def add_metric(self, Metric metric):
        """Measure this after each round; None is the training loss. Return its number."""
        self.keep(metric, &self.metrics)
        number = self.n_scores
        self.n_scores += 1 if metric is None else 1 + metric.n_parts
        return number

    def measure_first_sample(self, Metric metric):
        """Set ``first_sample_loss`` by this, between the first sample and its trees."""
        self.first_sample_metric = metric

    def measure_now(self):
        """Return the value of each metric."""
        with nogil:
            run_raising_task(measure_task, <void*>self)
        return [self.values[i] for i in range(self.values.size())]

    def take_trees(self):
        """Return the fields of each tree, and each round's rate, since the last call."""
        trees = arrays_of(self.trees.data(), self.trees.size())
        rates = [self.rates[i] for i in range(self.rates.size())]
        self.trees.clear()
        self.rates.clear()
        return trees, rates

    cdef int differentiate(self) except -1 nogil:
        cdef int64_t k
        cdef OutputSums* sums = self.sums.room(self.objective.n_outputs)
        self.training.differentiate(sums)
        if self.leaf_refit is not None and self.leaf_refit.add_trends():
            (<Shard>self.training).sum_magnitudes(sums)
        for k in range(self.objective.n_outputs):
            self.has_overflowed |= not (
                isfinite(value_of_sum(&sums[k].loss)) and isfinite(value_of_sum(&sums[k].g))
                and isfinite(value_of_sum(&sums[k].h))
            )
        self.train_loss = self.objective.mean_loss(sums, self.training.weight)
        self.has_overflowed |= isinf(self.train_loss)
        return 0

    cdef int sample_rows(self) except -1 nogil:
        cdef SamplingConfig config = self.sampling
        cdef double g = 0, h = 0
        cdef int64_t k, width = self.objective.n_outputs
        if config.method == BAYESIAN:
            weigh_at_random(
                <Shard>self.training, config.temperature, seed_of(self, ROWS, self.n_rounds)
            )
            (<Shard>self.training).sum_magnitudes(self.sums.data())
            return 0
        if config.share == 1 and config.method != GOSS:
            return 0
        if config.method != UNIFORM:
            for k in range(width):
                g += value_of_sum(&self.sums[k].g)
                h += value_of_sum(&self.sums[k].h)
            sample_by_gradient(
                <Shard>self.training, config, g, h, seed_of(self, THRESHOLD, self.n_rounds),
                seed_of(self, ROWS, self.n_rounds),
            )
            (<Shard>self.training).sum_magnitudes(self.sums.data())
            for k in range(width):
                if value_of_sum(&self.sums[k].g) + value_of_sum(&self.sums[k].h) > 0:
                    return 0
            self.differentiate()  # the sample of a tiny table came out empty
        cdef uint64_t seed = seed_of(self, ROWS, self.n_rounds // config.period)
        return self.training.sample(seed, uniform_bound(self.training.n_rows, config.share, seed))

    cdef int add_tree(self, int64_t output, Seat* seat) except -1 nogil:
        cdef int64_t i, n_features = self.n_features
        cdef double rate = self.rates.back()
        cdef TreeArgs args = TreeArgs(
            output, keyed_bits(seed_of(self, TREES, self.n_rounds), output), NULL,
            value_of_sum(&self.sums[output].g), value_of_sum(&self.sums[output].h),
            value_of_sum(&self.sums[output].squares), self.n_rounds * self.learning_rate,
        )
        if self.features is not None:
            args.is_allowed = &self.features[output % self.features.shape[0], 0]
        if self.features_per_tree < n_features:
            sample_columns(
                args.is_allowed, n_features, self.features_per_tree,
                keyed_bits(seed_of(self, COLUMNS, self.n_rounds), output),
                seat.is_allowed.room(n_features),
            )
            args.is_allowed = seat.is_allowed.data()
        cdef FlatTree* tree = &self.trees[self.trees.size() - self.objective.n_outputs + output]
        (<TreeLearner>seat.learner).grow(args, tree)
        if self.leaf_refit is not None:
            self.leaf_refit.refit(tree, (<TreeLearner>seat.learner).leaf_of_row(), output)
        elif self.objective.link != IDENTITY:
            bound_steps(&tree.leaf_value, rate)
            bound_steps(&tree.inner_value, rate)
        if self.zeroes_stumps and tree.leaf_value.size() == 1:
            tree.leaf_value[0] = 0
        cdef double* values = seat.values.room(tree.leaf_value.size())
        for i in range(<int64_t>tree.leaf_value.size()):
            values[i] = tree.leaf_value[i] * rate
        (<TreeLearner>seat.learner).add((<TreeLearner>seat.learner).training, output, values)
        for i in range(<int64_t>seat.eval_sets.size()):
            (<TreeLearner>seat.learner).add(<Shards>seat.eval_sets[i], output, values)
        return 0

    cdef int add_round(self, double factor) except -1 nogil:
        cdef int64_t i
        self.rates.push_back(self.rate_of(self.n_rounds) * factor)
        self.trees.resize(self.trees.size() + self.objective.n_outputs)
        if not self.has_views:
            for i in range(self.objective.n_outputs):
                self.add_tree(i, &self.seats[0])
            return 0
        (<Shard>self.training).prepare_histograms()
        run_subtasks(self.seats.size(), self.objective.n_outputs, tree_task, <void*>self)
        (<Shard>self.training).merge_views()
        for i in range(<int64_t>self.eval_sets.size()):
            (<Shard>self.eval_sets[i]).merge_views()
        return 0

    cdef int measure(self, Vector[double]* scores) except -1 nogil:
        cdef size_t i, first = scores.size()
        cdef double* value = scores.room(first + self.n_scores) + first
        for i in range(self.metrics.size()):
            value[0] = self.train_loss
            if self.metrics[i] != NULL:
                (<Metric>self.metrics[i]).measure(value)
                value += (<Metric>self.metrics[i]).n_parts
            value += 1
        return 0

    cdef int boost_to(self, int64_t n_rounds) except -1 nogil:
        cdef double started, factor = 1
        cdef int n_threads
        while self.n_rounds < n_rounds and not self.has_overflowed:
            checkpoint()
            started = seconds_now()
            if self.dropout is not None:
                with gil:
                    factor = self.dropout.drop(self.rate_of(self.n_rounds))
                self.differentiate()
            self.sample_rows()
            if update_huber_deltas(self):
                self.differentiate()
            if self.first_sample_metric is not None and self.scores.empty():
                self.first_sample_metric.measure(&self.first_sample_loss)
            self.add_round(factor)
            self.n_rounds += 1
            if self.dropout is not None:
                with gil:
                    self.dropout.restore()
            self.differentiate()
            if self.tuner.most > 1:
                n_threads = threads_after(&self.tuner, seconds_now() - started)
                (<Shard>self.training).use_threads(n_threads)
            if not self.has_overflowed:
                self.measure(&self.scores)
        return 0

    cdef int check_overflow(self) except -1 nogil:
        return refuse_overflow(self.n_rounds) if self.has_overflowed else 0
