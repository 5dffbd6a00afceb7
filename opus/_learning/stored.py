"""An estimator's fitted state as a versioned payload, in its model file and in its pickle."""

import os
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from opus import modelfile
from opus._learning.fitted import Fitted
from opus.data.values import Name
from opus.modelfile import old_pickles
from opus.modelfile.fields import Fields
from opus.modelfile.parameters import read_parameters, write_parameters

_PAYLOAD = "_opus_payload"  # in a pickle's state: (version, payload or None)
_FITTED = ("_model", "_column_names", "_outcome_names", "n_features_in_", "feature_names_in_")


class StoredEstimator(BaseEstimator):
    """A subclass gives what is only declared here. All that is no part of the fit pickles as usual."""

    _kind: str  # its key in a model file
    _model: Any  # what prediction needs; a fit is complete once it has replaced this
    _write: Callable[[], dict[str, Any]]  # the payload, apart from parameters and columns
    _read: Callable[[Fields], None]  # sets `_model` and the fitted attributes from that, checking each field
    _read_warm_start: Callable[[Fields], None]
    _rebuilt: ClassVar[
        tuple[str, ...]
    ] = ()  # what those two set, apart from `_model` and `Fitted` attributes

    _column_names: tuple[Name, ...]
    _outcome_names: tuple[Name, ...] = ()  # the columns that held y, the weights or the groups in `fit`
    _reading: dict[str, Any] | None = None  # how the training file was read, as JSON; saved with the model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `opus.load` reads."""
        modelfile.save(self, path)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __getstate__(self) -> dict[str, Any]:
        state, payload = super().__getstate__(), None
        if hasattr(self, "_model"):
            payload = modelfile.for_pickle(self._write_fit() | {"warm_start": self._write_warm_start()})
            declared = (vars(base).items() for base in type(self).__mro__)
            fitted = {name for items in declared for name, item in items if isinstance(item, Fitted)}
            fitted.update(_FITTED, self._rebuilt)
            state = {name: value for name, value in state.items() if name not in fitted}
        return state | {_PAYLOAD: (modelfile.VERSION, payload)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if _PAYLOAD in state:
            version, payload = state.pop(_PAYLOAD)
        else:
            state, payload = old_pickles.estimator(self._kind, state)
            version, payload = old_pickles.VERSION, modelfile.for_pickle(payload)
        super().__setstate__(state)
        if payload is not None:
            fields = Fields(modelfile.current(self._kind, version, payload))
            self._read_fit(fields)
            if not fields.is_null("warm_start"):
                self._read_warm_start(fields.child("warm_start"))

    def _check_parameters(self) -> None:
        """Called before a fit, and on the parameters from a file."""

    def _write_warm_start(self) -> dict[str, Any] | None:
        """What a pickle holds beyond a file, for the fit to go on."""
        return None

    def _fitted(self) -> Any:
        check_is_fitted(self)
        return self._model

    def _remember_columns(self, names: tuple[Name, ...]) -> None:
        """Sets `n_features_in_` and `feature_names_in_`."""
        self._column_names = names
        self.n_features_in_ = len(names)
        if are_text(names):
            self.feature_names_in_ = np.array(names, dtype=object)
        else:
            self.__dict__.pop("feature_names_in_", None)

    def _write_fit(self) -> dict[str, Any]:
        names = {"columns": list(self._column_names), "outcome_columns": list(self._outcome_names)}
        return self._write() | names

    def _read_fit(self, fields: Fields) -> None:
        self._remember_columns(_names(fields, "columns"))
        self._outcome_names = _names(fields, "outcome_columns")
        self._read(fields)
        schema = getattr(self._model, "schema", None)
        fields.require(not schema or schema.names == self._column_names, "columns", "those of the schema")

    def _to_payload(self) -> dict[str, Any]:
        check_is_fitted(self)
        return self._write_fit() | {"parameters": write_parameters(self.get_params(deep=False))}

    @classmethod
    def _from_payload(cls, payload: dict[str, Any]) -> Self:
        fields, names = Fields(payload), cls._get_param_names()
        self = cls(**read_parameters(fields.child("parameters"), names)) if names else cls()
        self._check_parameters()
        self._read_fit(fields)
        return self


def are_text(names: tuple[Name, ...]) -> bool:
    return bool(names) and all(isinstance(name, str) for name in names)


def _names(fields: Fields, key: str) -> tuple[Name, ...]:
    names = fields.items(key)
    are_names = all(type(name) in (str, int) for name in names)
    fields.require(are_names and len(set(names)) == len(names), key, "different names of columns")
    return tuple(names)
