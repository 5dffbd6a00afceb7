# distutils: language = c++
from opus._depth_first import DepthFirst as Consistent
