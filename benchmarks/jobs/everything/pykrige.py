from jobs.kriging import pykrige

from . import kriged

PACKAGES = pykrige.PACKAGES

krige = kriged(pykrige.krige)
